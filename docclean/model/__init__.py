"""The networks and their checkpoint format."""
