"""The species list: its window, the form for one species, and importing a table."""
