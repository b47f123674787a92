"""reports/index.html: one file that works offline."""
