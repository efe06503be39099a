"""Getting photos, vectors and metadata into a collection."""
