"""Classifies handwritten digits with a small network whose weights are int8.

scikit-learn trains the network in floating point. Einloom then multiplies the
quantised weights as they are stored: uint8 pixels by int8 exactly, into int32,
and float32 activations by int8 without a widened copy.
"""

import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import einloom as el

Array = NDArray[Any]
Matmul = Callable[[Array, Array], Array]

BRIGHTEST_PIXEL = 16


@dataclass
class Layer:
    weights: Array  # int8, inputs x outputs
    scale: Array  # float32, one for each output
    bias: Array

    @staticmethod
    def quantise(weights: Array, bias: Array) -> "Layer":
        scale = np.abs(weights).max(axis=0) / 127
        rounded = np.round(weights / scale).astype(np.int8)
        return Layer(rounded, scale.astype(np.float32), bias.astype(np.float32))

    def apply(self, x: Array, matmul: Matmul) -> Array:
        y: Array = matmul(x, self.weights).astype(np.float32, copy=False) * self.scale + self.bias
        return y


def einloom_matmul(x: Array, weights: Array) -> Array:
    y: Array = el.matmul(x, weights, out_dtype=el.int32 if x.dtype == np.uint8 else el.float32)
    return y


def numpy_matmul(x: Array, weights: Array) -> Array:
    """NumPy's fastest way: widen both to float32 and call BLAS."""
    return x.astype(np.float32, copy=False) @ weights.astype(np.float32)


def classify(layers: list[Layer], x: Array, matmul: Matmul) -> Array:
    for layer in layers[:-1]:
        x = np.maximum(layer.apply(x, matmul), 0)
    digits: Array = layers[-1].apply(x, matmul).argmax(axis=1)
    return digits


def microseconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=20, repeat=50)) / 20 * 1e6


def main() -> None:
    images, labels = load_digits(return_X_y=True)
    train, test, train_labels, test_labels = train_test_split(
        images.astype(np.uint8), labels, test_size=0.3, random_state=0
    )
    network = MLPClassifier((256, 256), tol=1e-3, random_state=0)
    network.fit(train / BRIGHTEST_PIXEL, train_labels)

    layers = list(map(Layer.quantise, network.coefs_, network.intercepts_))
    layers[0].scale /= BRIGHTEST_PIXEL
    predicted = classify(layers, test, einloom_matmul)
    agreed = np.sum(predicted == classify(layers, test, numpy_matmul))

    print(f"A 64-256-256-10 network on {len(test)} digits that it was not trained on")
    print(f"accuracy, float weights: {network.score(test / BRIGHTEST_PIXEL, test_labels):.1%}")
    print(f"accuracy, int8 weights:  {np.mean(predicted == test_labels):.1%} (Einloom)")
    print(f"NumPy gives the same digit for {agreed} of {len(test)}\n")

    batches = [test[:size] for size in (1, 32, len(test))]
    # One library at a time, so that neither's spinning threads slow the other.
    ours, theirs = (
        [microseconds(partial(classify, layers, batch, matmul)) for batch in batches]
        for matmul in (einloom_matmul, numpy_matmul)
    )
    print(f"{'images':>6} {'Einloom':>11} {'NumPy':>11} {'speed-up':>9}")
    for batch, our, their in zip(batches, ours, theirs, strict=True):
        print(f"{len(batch):>6} {our:>8.1f} us {their:>8.1f} us {their / our:>8.2f}x")


if __name__ == "__main__":
    main()
