"""Close-ups of a fixed camera's frames: which frames get them, where to cut, and how they score."""
