"""Self-contained HTML pages. Every value goes through Jinja's escaping."""
