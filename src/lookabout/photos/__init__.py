"""Pictures, and the folders and tables that they come from."""
