"""Belief, confidence and advice. Sees scores and poses, never pixels."""
