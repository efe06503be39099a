"""Checking, repairing, backing up and restoring a collection."""
