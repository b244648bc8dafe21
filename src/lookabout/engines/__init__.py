"""The recognisers, behind one protocol."""
