"""Side tables on Polars: matching keys, looking rows up, and summing up child rows."""
