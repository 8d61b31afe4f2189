"""One module for each command. Each imports heavy libraries inside its function, so that `--help` is instant."""
