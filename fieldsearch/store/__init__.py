"""A collection's files on disk: its SQLite databases and its vectors."""
