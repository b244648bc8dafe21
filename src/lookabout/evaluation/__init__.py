"""Measuring an index against queries with known answers. docs/evaluation.md is the protocol."""
