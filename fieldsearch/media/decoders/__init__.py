"""Turning the bytes of each kind of file into pixels, within limits."""
