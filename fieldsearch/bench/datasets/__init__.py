"""Reading and fetching a benchmark's queries, labels and photos."""
