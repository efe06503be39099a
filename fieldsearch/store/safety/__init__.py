"""What keeps the databases whole: stale logs, private copies, rotating copies and redaction."""
