"""Looking after a collection and the models: folders, imports, checks and backups."""
