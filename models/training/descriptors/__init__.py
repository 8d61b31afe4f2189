"""Trains the embedding and pose networks to reproduce the labels of aligned faces."""
