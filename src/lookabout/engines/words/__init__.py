"""SIFT visual words: strong on covers, products and paintings. Needs no download."""
