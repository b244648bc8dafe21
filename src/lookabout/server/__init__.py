"""The HTTP API and the pages, thin over `Index`."""
