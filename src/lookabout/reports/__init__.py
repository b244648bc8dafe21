"""Files for people and other tools: self-contained HTML pages, spreadsheets and lists of pairs."""
