"""The cost of a mixture of experts: face or not, where exactly, and which pose."""

from torch import Tensor
from torch.nn import functional

from ...detector.cascade.candidates import COLUMNS, LANDMARKS, LOGIT, X
from ...detector.cascade.modules.experts import GATE

_BOX_WEIGHT, _POSE_WEIGHT = 1.0, 0.1
_LANDMARK_WEIGHT, _ROUGH_LANDMARK_WEIGHT = 0.25, 0.1  # a cheap module needs them only for the angle


def expert_loss(outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The mean cost of (batch, experts * 16) outputs, and each example's error as a probability."""
    outputs = outputs.view(len(outputs), -1, COLUMNS)
    known, targets = ~targets.isnan(), targets.nan_to_num()
    gates = outputs[:, :, GATE]
    mixed = (outputs * gates.softmax(1)[:, :, None]).sum(1)
    costs = functional.binary_cross_entropy_with_logits(mixed[:, LOGIT], targets[:, LOGIT], reduction="none")
    costs = costs * known[:, LOGIT]
    distances = functional.smooth_l1_loss(mixed, targets, reduction="none", beta=0.02) * known
    is_mixture = gates.shape[1] > 1
    costs = costs + _BOX_WEIGHT * distances[:, X:LANDMARKS].sum(1)
    costs = costs + (_LANDMARK_WEIGHT if is_mixture else _ROUGH_LANDMARK_WEIGHT) * distances[:, LANDMARKS:].sum(1)
    if is_mixture:
        poses = functional.cross_entropy(gates, targets[:, GATE].long(), reduction="none")
        costs = costs + _POSE_WEIGHT * poses * known[:, GATE]
    errors = (mixed[:, LOGIT].detach().sigmoid() - targets[:, LOGIT]).abs()
    return costs.mean(), errors.where(known[:, LOGIT], float("nan"))
