"""The SQL of a survey in `studies.db`: species, identifications and stations."""
