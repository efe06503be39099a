"""The user's own work: its links to photos, and one action log with undo."""
