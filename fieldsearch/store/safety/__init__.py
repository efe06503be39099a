"""What keeps the databases safe: rotating copies, checks, and redaction for backups."""
