"""Playing a clip in the viewer."""
