"""What `Database` is made of: connections, logs, formats, and failures in a user's words."""
