"""Who was on screen and when, for `facesieve run --report` and `--crops`."""
