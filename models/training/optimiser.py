"""Gradient descent, as every network here is trained."""

from collections.abc import Sequence

import torch
from torch import nn

from .layers import Block

_WARM_UP_STEPS = 100


class Optimiser:
    """Muon for the blocks' matrices and AdamW for the rest. The rate warms up, holds briefly and falls to nothing."""

    def __init__(self, network: nn.Module, learning_rate: float, weight_decay: float) -> None:
        self._learning_rate = learning_rate
        matrices = [part.matrix.weight for part in network.modules() if isinstance(part, Block)]
        others = [each for each in network.parameters() if all(each is not matrix for matrix in matrices)]
        self._parts = [
            torch.optim.Muon(matrices, weight_decay=weight_decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, weight_decay=0, fused=True),
        ]

    def step(self, number: int, total: int) -> None:
        """Take step `number` of `total`, counted from 1, and clear the gradients."""
        ramp = min(number / min(_WARM_UP_STEPS, total / 10), 1, 1.25 * (1 - number / total) + 0.01)
        for part in self._parts:
            part.param_groups[0]["lr"] = self._learning_rate * ramp
            part.step()
            part.zero_grad()

    def state_dict(self) -> list[dict]:
        return [part.state_dict() for part in self._parts]

    def load_state_dict(self, states: Sequence[dict]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)


def mixed_precision() -> torch.autocast:
    """bfloat16, where the processor has instructions for it."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())
