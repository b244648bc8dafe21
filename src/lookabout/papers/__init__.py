"""Each algorithm of the two papers, under the paper's own name for it."""
