"""Which photo each row of a labels file means. A doubtful row is reported, never guessed."""
