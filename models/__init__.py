"""The shipped weights and their file format."""

from ..detector.nn.model_file import SHIPPED, Layer, Model, Weights, load_model, save_model

__all__ = ["SHIPPED", "Layer", "Model", "Weights", "load_model", "save_model"]
