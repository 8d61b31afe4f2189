import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from facesieve import ModelError
from facesieve.detector.nn.matmul import LONGEST_RUN, RUN_WEIGHT_LIMIT, heaviest_runs, in_whole_words
from facesieve.detector.nn.network import forward, pack_network
from facesieve.models import Layer, load_model


def reference(layers, x):
    for layer in layers:
        patches = sliding_window_view(x, layer.kernel.shape[1:3], (1, 2))[:, :: layer.stride, :: layer.stride]
        sums = np.einsum("nyxcij,oijc->nyxo", patches.astype(np.int64), layer.kernel.astype(np.int64))
        values = sums.astype(np.float32) * layer.scale + layer.bias
        x = np.clip(values + np.float32(0.5), 0, 127).astype(np.uint8)
    return values.reshape(len(x), -1)


def run(layers, x):
    network = pack_network(layers, x.shape[1:], batch=8)
    inputs, outputs = np.zeros(8 * network.input_size, np.uint8), np.zeros((8, network.output_size), np.float32)
    inputs[: x.size] = x.ravel()
    forward(network, inputs, len(x), outputs)
    return outputs[: len(x), : len(layers[-1].bias)]


def random_layer(rng, outputs, side, inputs, stride=1):
    kernel = rng.integers(-128, 128, (outputs, side, side, inputs), dtype=np.int8)
    scale = rng.uniform(0.5, 1.5, outputs) / 80 / kernel[0].size ** 0.5
    return Layer(kernel, scale.astype(np.float32), rng.normal(0, 20, outputs).astype(np.float32), stride)


@settings(deadline=None, derandomize=True, max_examples=40)
@given(
    shapes=st.lists(st.tuples(st.integers(1, 70), st.integers(1, 3), st.integers(1, 2)), max_size=2),
    side=st.integers(7, 14),
    count=st.integers(1, 8),
)
def test_any_stack_gives_exactly_what_numpy_gives(shapes, side, count):
    rng = np.random.default_rng(side)
    x, layers, depth = rng.integers(0, 128, (count, side, side, 4), dtype=np.uint8), [], 4
    for outputs, kernel, stride in shapes:
        layers.append(random_layer(rng, outputs, kernel, depth, stride))
        side, depth = (side - kernel) // stride + 1, outputs
    layers.append(random_layer(rng, 19, side, depth))
    assert np.array_equal(run(layers, x), reference(layers, x))


@pytest.mark.parametrize("weight", [-128, -65, -64, -33, -17, -16, 16, 17, 32, 33, 65, 127])  # where runs get shorter
def test_the_largest_products_do_not_saturate(weight):
    layer = Layer(np.full((1, 8, 8, 4), weight, np.int8), np.ones(1, np.float32), np.zeros(1, np.float32))
    assert run([layer], np.full((1, 8, 8, 4), 127, np.uint8)) == 256 * 127 * weight


def test_the_shipped_weights_allow_the_longest_runs():
    layers = [layer for name, weights in load_model().items() if name != "polyvote" for layer in weights.layers]
    assert max(heaviest_runs(in_whole_words(layer.kernel), LONGEST_RUN).max() for layer in layers) <= RUN_WEIGHT_LIMIT


@pytest.mark.parametrize(("side", "inputs"), [(9, 4), (8, 8), (3, 4)])
def test_layers_that_do_not_fit_are_refused(side, inputs):
    with pytest.raises(ModelError, match="damaged"):
        pack_network([random_layer(np.random.default_rng(0), 16, side, inputs)], (8, 8, 4), batch=8)
