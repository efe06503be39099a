"""The numbered steps that bring each database up to the current format."""
