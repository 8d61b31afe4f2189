import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from facesieve.models.studies import perceptron
from facesieve.models.studies.measures import MARGINS, correct_outside_margins, margin_at, mean_and_interval
from facesieve.models.studies.perceptron import HIDDEN, INPUT_UNIT, LEARNING_RATE, MOMENTUM, Perceptron
from facesieve.models.studies.windows import MID_GREY, PIXELS, Windows
from facesieve.models.training.vmse import vmse_gradient

seeded = settings(derandomize=True, deadline=None, max_examples=25)


def cost(output, target, class_error, eta):
    squared = (target - output) ** 2
    return squared + eta * (squared - class_error) ** 2


def noisy_windows(count, seed):
    """Faces are a little brighter in their first pixels."""
    rng = np.random.default_rng(seed)
    is_face = np.arange(count) % 2 == 0
    pixels = rng.normal(MID_GREY, 30, (count, PIXELS))
    pixels[:, :40] += np.where(is_face, 10, -10)[:, None]
    return perceptron.as_inputs(Windows(pixels.clip(0, 255).astype(np.uint8), is_face))


def reference_outputs(hidden, output, rows):
    inputs = torch.tensor((rows.astype(float) - MID_GREY) * INPUT_UNIT)
    return ((inputs @ hidden.view(HIDDEN, -1).T).sigmoid() @ output[:-1] + output[-1]).sigmoid()


@seeded
@given(st.floats(-8, 8), st.sampled_from([0, 1]), st.floats(0, 1), st.floats(0, 100))
def test_the_gradient_matches_finite_differences_on_numbers_and_tensors(logit, target, class_error, eta):
    above, below = (cost(expit(logit + step), target, class_error, eta) for step in (1e-5, -1e-5))
    for output in (expit(logit), torch.tensor(expit(logit))):
        slope = float(vmse_gradient(output, target, class_error, eta))
        assert slope == pytest.approx((above - below) / 2e-5, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("eta", [0.0, 3.0])
def test_an_epoch_is_momentum_descent_on_the_cost(eta):
    windows, rng, means = noisy_windows(30, 0), np.random.default_rng(1), np.array([0.1, 0.3])
    network, order = perceptron.random_perceptron(rng), rng.permutation(30)
    expected = [torch.tensor(part, dtype=torch.float64, requires_grad=True) for part in network]
    optimiser = torch.optim.SGD(expected, LEARNING_RATE, MOMENTUM)
    for row in order:
        target = int(windows.is_face[row])
        optimiser.zero_grad()
        cost(reference_outputs(*expected, windows.pixels[row]), target, means[target], eta).backward()
        optimiser.step()

    perceptron.descend(network, Perceptron(*map(np.zeros_like, network)), windows, order, means, eta)

    for part, wanted in zip(network, expected, strict=True):
        np.testing.assert_allclose(part, wanted.detach(), atol=1e-6)
    outputs = reference_outputs(*expected, windows.pixels).detach()
    np.testing.assert_allclose(perceptron.predict(network, windows.pixels), outputs, atol=1e-5)


def test_fitting_learns_and_keeps_the_best_epoch_however_long_it_waits():
    learning, validation, test = (noisy_windows(300, seed) for seed in range(3))
    validation.is_face[:60] ^= True  # so that growing sure of itself soon costs more than it gains
    short, long = (perceptron.fit(learning, validation, 0.0, 0, patience) for patience in (20, 60))
    assert short.best_epoch == long.best_epoch > 0
    np.testing.assert_array_equal(short.network.hidden, long.network.hidden)
    assert ((perceptron.predict(short.network, test.pixels) > 0.5) == test.is_face).mean() > 0.9


def test_class_moments_are_equation_1():
    means, variances = perceptron.class_moments(np.array([0.1, 0.3, 1.0, 0.6]), np.array([False, False, True, True]))
    assert [*means, *variances] == pytest.approx([0.05, 0.08, 0.04**2, 0.08**2])


@seeded
@given(st.integers(0, 1000))
def test_the_margin_curve_matches_trying_every_threshold(seed):
    rng = np.random.default_rng(seed)
    outputs, is_face = rng.random(30).round(1), rng.random(30) < 0.5
    thresholds = np.append(outputs, [-2, 2])[:, None]
    expected = [np.where(is_face, outputs >= thresholds + m, outputs <= thresholds).mean(axis=1).max() for m in MARGINS]
    np.testing.assert_allclose(correct_outside_margins(outputs, is_face), expected)


def test_the_margin_is_the_gap_between_the_classes_or_zero():
    is_face = np.array([False, False, True, True])
    apart, mixed = (correct_outside_margins(np.array(x), is_face) for x in ([0, 0.2, 0.702, 1], [0, 0.8, 0.7, 1]))
    assert margin_at(np.array([apart, mixed]), 1) == pytest.approx([0.5, 0])


def test_intervals_hold_the_true_mean_19_times_in_20():
    mean, interval = mean_and_interval(np.random.default_rng(0).normal(3, 2, (5, 20_000)))
    assert (abs(mean - 3) < interval).mean() == pytest.approx(0.95, abs=0.01)
