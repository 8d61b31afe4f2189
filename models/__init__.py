"""The shipped weights and their file format."""

from facesieve.models.format import SHIPPED, Layer, Model, Weights, load_model, save_model

__all__ = ["SHIPPED", "Layer", "Model", "Weights", "load_model", "save_model"]
