"""`facesieve eval`: how good is it on my data? `docs/eval.md` gives the method."""
