"""The benchmark's window."""
