"""Finding files, the ledger of finished work, and the path of a page."""
