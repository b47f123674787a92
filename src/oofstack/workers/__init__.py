"""Where units of work run: local processes, or a Dask cluster."""
