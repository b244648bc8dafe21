"""How well the places of an index can be found."""
