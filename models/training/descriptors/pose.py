"""The head pose network's cost."""

import logging

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ....detector.descriptors import MIRRORED_POSE, ROLL
from ....detector.nn.model_file import Weights
from .fitting import Fitting
from .rendering import Batch

log = logging.getLogger("facesieve")


class PoseFitting(Fitting):
    STAGE = "pose"

    def units(self) -> Tensor:
        return torch.tensor([20.0, 10.0, 5.0])

    def cost(self, outputs: Tensor, rows: np.ndarray, batch: Batch) -> Tensor:
        targets = self.labels.targets[rows]
        targets[:, ROLL] -= batch.tilts
        targets[batch.mirrored] *= MIRRORED_POSE
        return functional.smooth_l1_loss(outputs, torch.from_numpy(targets))

    def export(self) -> Weights:
        errors = abs(self.predict(self.held_out)[0] - self.labels.targets[self.held_out]).mean(axis=0)
        log.info("pose is off by %.1f, %.1f and %.1f degrees of yaw, pitch and roll on the held-out faces", *errors)
        return self.quantised(self.stack)
