"""The stations editor."""
