"""Past runs, kept as git commits outside every branch. Their results are in DVC's cache."""
