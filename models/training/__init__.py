"""Training: from COCO-labelled folders to a model file. Needs the `train` extra."""
