"""Finding files, planning and executing a run, and the ledger of finished work."""
