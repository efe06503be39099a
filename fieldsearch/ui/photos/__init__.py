"""Showing photos: the grid, the viewer and the details pane."""
