"""What every layer needs: errors, files, arrays, and numbers as text."""
