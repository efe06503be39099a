"""Indexing what comes after a photo's whole frame: its close-ups, and the frames of clips."""
