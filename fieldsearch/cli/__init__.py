"""The command line. It translates between a person and the library."""
