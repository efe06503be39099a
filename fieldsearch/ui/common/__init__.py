"""Widgets, dialogs, commands and background work that every part of the window uses."""
