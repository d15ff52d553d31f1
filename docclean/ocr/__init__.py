"""Running Tesseract and merging its readings."""
