"""Everything on disk. docs/index-format.md describes it."""
