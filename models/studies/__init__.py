"""Repeats the experiments of the two papers on any labelled pictures: `facesieve study`."""
