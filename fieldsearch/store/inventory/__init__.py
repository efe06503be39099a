"""The SQL by which indexing keeps the record of roots, files and the photos that they show."""
