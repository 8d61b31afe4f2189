"""`facesieve bench`: how fast is it on this machine? `docs/bench.md` gives the method."""
