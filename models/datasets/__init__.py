"""Readers of labelled data, for training and for evaluation."""
