"""Reading PDFs and images, and writing searchable PDFs and hOCR."""
