"""Classical forecasts. Each fits all series at once."""
