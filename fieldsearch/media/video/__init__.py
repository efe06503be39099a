"""Clips: opening them, choosing the frames to encode, playing them and copying them."""
