"""Reading and writing other programs' formats."""
