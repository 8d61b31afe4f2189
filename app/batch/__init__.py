"""`facesieve batch`: whole folders, on many processes or machines. `docs/batch.md` gives the rules."""
