"""Which photos pass some filters, the cached columns that answer that, and events."""
