"""What researchers already know about their photos, read from the files that they keep it in."""
