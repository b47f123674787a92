"""A folder that scores a hidden test file in an offline notebook."""
