"""The path of a page. It knows no ledger."""
