"""The networks, their checkpoint format and the cleaner that runs them."""
