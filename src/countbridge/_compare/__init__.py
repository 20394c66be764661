"""Maps between two spaces: how good they are, and one space moved into the other."""
