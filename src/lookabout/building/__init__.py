"""From a source to a stored index: select, describe, fit, commit."""
