"""Metrics, datasets with truth, tables, figures and the HTML report."""
