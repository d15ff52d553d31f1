"""Reading PDFs and images, page geometry, and writing searchable PDFs."""
