"""The SQL on `studies.db`: a module for each of its tables."""
