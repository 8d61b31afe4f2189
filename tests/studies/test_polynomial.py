import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from facesieve.models.studies import learnt_exponents, sparse_filtering
from facesieve.models.studies.learnt_exponents import PENALTIES, gradient, logistic, sign
from facesieve.models.studies.measures import independent_vote
from facesieve.models.studies.polyvote import majority_accuracy
from facesieve.models.training.polynomial import Classifier, fit_svm, monomials, random_exponents, random_parts


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def problem(rng):
    """The classes lie either side of a monomial's level."""
    inputs = rng.lognormal(0, 0.4, (600, 8))
    return inputs, inputs[:, 0] * inputs[:, 1] > inputs[:, 2] ** 2


def accuracy(classifier, inputs, is_face):
    return ((classifier(inputs) > 0) == is_face).mean()


def test_monomials_are_products_of_powers(rng):
    inputs, exponents = rng.uniform(0.5, 2, (5, 4)), rng.uniform(-2, 2, (3, 4))
    np.testing.assert_allclose(monomials(inputs, exponents), (inputs[:, None] ** exponents).prod(axis=2))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(arrays("f4", (3, 4), elements=st.floats(0, 2.0**100, width=32)), arrays("i4", (2, 4)))
def test_monomials_survive_zeros_and_huge_powers(inputs, exponents):
    with np.errstate(all="raise"):
        values = monomials(inputs, exponents.astype("f4"))
    assert np.isfinite(values**2).all() and (values > 0).all()


def test_random_monomials_ignore_gain_and_survive_constant_inputs(problem, rng):
    exponents = random_exponents(problem[0], 6, rng)
    np.testing.assert_allclose(monomials(3 * problem[0], exponents), monomials(problem[0], exponents), rtol=1e-5)
    assert np.isfinite(random_exponents(np.zeros((10, 4)), 6, rng)).all()


def test_each_part_is_distinct_inputs_from_one_square(rng):
    layout = np.arange(20 * 15).reshape(20, 15)
    parts = random_parts(layout, 2000, 4, 12, rng)
    assert all(len(set(part)) == 12 for part in parts)
    assert all(np.ptp(axis, axis=1).max() < 4 for axis in np.unravel_index(parts, layout.shape))
    assert len(np.unique(parts)) == layout.size


@pytest.mark.parametrize("penalty", [penalty for penalty in PENALTIES if penalty is not sign])
def test_gradients_match_finite_differences(penalty, problem, rng, slope_of):
    classifier = Classifier(rng.normal(0, 0.5, (3, 8)), rng.normal(0, 0.5, 3), np.array(0.2))
    classifier.exponents[0] *= 20  # often clipped
    classifier.weights[0] = 1e-3
    for field, slope in gradient(classifier, *problem, penalty)[1]._asdict().items():

        def cost(value, field=field):
            return gradient(classifier._replace(**{field: value}), *problem, penalty)[0]

        np.testing.assert_allclose(slope, slope_of(cost, getattr(classifier, field), 1e-8), atol=1e-5)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_descent_learns_with_each_penalty(penalty, problem, rng):
    history = learnt_exponents.fit_by_gradient(*problem, random_exponents(problem[0], 6, rng), penalty, 80, rng)
    assert accuracy(history[-1], *problem) > 0.9


def test_a_wolfe_step_meets_both_conditions(problem, rng):
    before = fit_svm(*problem, random_exponents(problem[0], 3, rng).astype(float))
    after = before._replace(exponents=learnt_exponents.wolfe_step(before, *problem))
    (old_cost, old), (new_cost, new) = (gradient(classifier, *problem, logistic) for classifier in (before, after))
    old_slope, new_slope = ((at.exponents * (after.exponents - before.exponents)).sum() for at in (old, new))
    assert new_cost <= old_cost + 1e-4 * old_slope < old_cost
    assert abs(new_slope) <= 0.9 * abs(old_slope)


def test_algorithm_1_improves_on_its_random_start(problem, rng):
    history = learnt_exponents.fit_alternately(*problem, random_exponents(problem[0], 3, rng), 15)
    assert accuracy(history[-1], *problem) > accuracy(history[0], *problem) + 0.1


def test_voters_who_err_in_every_combination_reach_equation_4():
    right = np.array(list(itertools.product([True, True, False], repeat=5))).T
    np.testing.assert_allclose(majority_accuracy(right), independent_vote(2 / 3, np.array([1, 3, 5])))


def test_voters_who_agree_gain_nothing():
    np.testing.assert_allclose(majority_accuracy(np.tile([True, True, False], (5, 1))), 2 / 3)


def test_sparse_filtering_has_the_right_gradient(rng, slope_of):
    inputs, filters = rng.normal(size=(20, 5)), rng.normal(size=15)
    expected = slope_of(lambda at: sparse_filtering.sparsity(at, inputs)[0], filters)
    np.testing.assert_allclose(sparse_filtering.sparsity(filters, inputs)[1], expected, atol=1e-5)


def test_learnt_features_are_sparser_than_random_ones(rng):
    mixing = rng.normal(size=(4, 4))
    inputs = (np.eye(4)[rng.integers(4, size=400)] * rng.normal(size=(400, 1))) @ mixing
    filters = sparse_filtering.learn_filters(inputs, 4, 200, rng)
    features = sparse_filtering.features(inputs, filters, inputs)
    random = sparse_filtering.features(inputs, rng.normal(size=(4, 4)), inputs)
    assert (features < 0.05).mean() > 0.5 > (random < 0.05).mean()
    np.testing.assert_allclose(sparse_filtering.features(inputs[:3], filters, inputs), features[:3], atol=1e-9)
