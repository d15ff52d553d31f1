"""The report of a run: CSV, Markdown and HTML."""
