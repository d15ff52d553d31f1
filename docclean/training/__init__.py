"""Synthetic pages and damage, objectives, the table of systems and the training loop."""
