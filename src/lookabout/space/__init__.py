"""Where photos stand, and when two of them are the same answer."""
