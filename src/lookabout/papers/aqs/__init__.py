"""Active Query Sensing for Mobile Location Search."""
