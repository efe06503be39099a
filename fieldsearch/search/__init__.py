"""Queries, filters and results."""
