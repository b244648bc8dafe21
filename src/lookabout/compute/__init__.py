"""Arithmetic and threads that know nothing of photos or places."""
