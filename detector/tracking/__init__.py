"""What the tracker knows of each face, and where it searches next."""
