"""Judging photos in a study, and its progress and exports."""
