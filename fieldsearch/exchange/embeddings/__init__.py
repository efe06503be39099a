"""Image vectors in the clip-retrieval layout, imported and exported."""
