"""The window. It translates between a person and the library, and never waits for either."""
