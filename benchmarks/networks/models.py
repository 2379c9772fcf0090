"""Keras networks with seeded weights, as TensorFlow's converter writes them. Each function returns a file's bytes."""

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from typing import Any, Literal

import numpy as np
import tensorflow as tf

from opsieve.model import Array

keras = tf.keras
layers = keras.layers

Mode = Literal["float32", "float16", "dynamic", "int8"]

VOCABULARY = 4096


def _samples(network: Any, count: int) -> Array:
    return np.random.default_rng(1).uniform(-1, 1, (count, *network.input_shape[1:])).astype(np.float32)


def initialised(network: Any) -> Any:
    """Keras starts with zero biases and idle normalisation, which would hide many faults."""
    rng = np.random.default_rng(0)
    for layer in network.layers:
        for weight in layer.weights:
            shape = tuple(weight.shape)
            if weight.name.endswith("kernel"):
                fan_in = np.prod(shape[:2] if isinstance(layer, layers.DepthwiseConv2D) else shape[:-1])
                weight.assign(rng.normal(0, fan_in**-0.5, shape))
            elif weight.name == "embeddings":
                weight.assign(rng.normal(0, 1, shape))
            elif weight.name == "gamma":
                weight.assign(rng.uniform(0.5, 1.5, shape))
            elif weight.name == "beta":  # mostly positive: a deep stack of half-closed ReLUs amplifies rounding
                weight.assign(rng.normal(0.5, 0.3, shape))
            elif weight.name == "bias":
                weight.assign(rng.normal(0, 0.3, shape))
    if norms := [layer for layer in network.layers if isinstance(layer, layers.BatchNormalization)]:
        for layer in norms:
            layer.momentum = 0.0  # one training step then stores the statistics of its batch
        network(_samples(network, 4), training=True)
    return network


def converted(network: Any, mode: Mode = "float32") -> bytes:
    converter = tf.lite.TFLiteConverter.from_keras_model(network)
    if mode != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if mode == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if mode == "int8":
        converter.representative_dataset = lambda: ([sample[None]] for sample in _samples(network, 32))
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    with redirect_stdout(io.StringIO()):  # Keras describes the model that it exports
        return bytes(converter.convert())


def _conv(x: Any, channels: int, size: int, relu: bool = True, **options: Any) -> Any:
    x = layers.Conv2D(channels, size, **{"padding": "same", **options})(x)
    x = layers.BatchNormalization()(x)
    return layers.ReLU()(x) if relu else x


def cnn(mode: Mode) -> bytes:
    """Residual blocks, a gate and parallel branches, for a batch of any size."""
    image = keras.Input((32, 32, 3))
    x = _conv(image, 16, 3)
    x = _conv(layers.ZeroPadding2D(1)(x), 16, 3, strides=2, padding="valid")
    for _ in range(2):
        x = layers.ReLU()(x + _conv(_conv(x, 16, 3), 16, 3, relu=False))
    x = x * layers.Conv2D(16, 1, activation="sigmoid")(x)
    filtered = layers.BatchNormalization()(layers.DepthwiseConv2D(3, padding="same", depth_multiplier=2)(x))
    pooled = layers.AveragePooling2D(3, strides=1, padding="same")(x)
    x = layers.MaxPooling2D()(layers.Concatenate()([filtered, pooled]))
    x = _conv(x, 24, 1, relu=False)
    x = _conv(layers.Activation("tanh")(x) - x, 8, 3, strides=2)
    return converted(initialised(keras.Model(image, layers.Dense(10)(layers.Flatten()(x)))), mode)


def transformer(mode: Mode) -> bytes:
    """One encoder block on 16 token ids."""
    ids = keras.Input((16,), batch_size=1, dtype="int32")
    x = layers.Embedding(VOCABULARY, 32)(ids)
    q, k, v = (layers.Permute((2, 1, 3))(layers.Reshape((16, 4, 8))(layers.Dense(32)(x))) for _ in range(3))
    attention = layers.Softmax()(keras.ops.matmul(q, layers.Permute((1, 3, 2))(k)) * 8**-0.5)
    heads = layers.Reshape((16, 32))(layers.Permute((2, 1, 3))(keras.ops.matmul(attention, v)))
    x = layers.LayerNormalization()(x + layers.Dense(32)(heads))
    x = layers.LayerNormalization()(x + layers.Dense(32)(layers.Dense(64, activation="gelu")(x)))
    return converted(initialised(keras.Model(ids, layers.Dense(8)(x))), mode)


def _recurrent() -> Any:
    sequence = keras.Input((10, 8), batch_size=1)
    x = layers.LSTM(16, return_sequences=True, name="lstm")(
        layers.Dense(12, activation="tanh", name="before")(sequence)
    )
    return initialised(keras.Model(sequence, layers.Dense(4, name="after")(x)))


def lstm_while() -> bytes:
    """Keras 3's LSTM becomes a WHILE."""
    return converted(_recurrent())


def lstm_fused() -> bytes:
    """The same network, with its LSTM marked as Keras 2 marks it: the converter fuses only such a function."""
    network = _recurrent()
    before, lstm, after = map(network.get_layer, ("before", "lstm", "after"))

    def unrolled(x: Any, h: Any, c: Any, kernel: Any, recurrent_kernel: Any, bias: Any) -> tuple[Any, ...]:
        steps = []
        for row in tf.unstack(x, axis=1):
            i, f, g, o = tf.split(row @ kernel + h @ recurrent_kernel + bias, 4, axis=1)
            c = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(g)
            h = tf.sigmoid(o) * tf.tanh(c)
            steps.append(h)
        return h, tf.stack(steps, axis=1), h, c, tf.constant(0.0)

    marks = {"api_implements": "lstm_benchmark", "time_major": False, "go_backwards": False}
    marked = tf.function(unrolled, experimental_attributes=marks, autograph=False)
    state, weights = tf.zeros((1, lstm.units)), [tf.constant(weight) for weight in lstm.get_weights()]
    fused = layers.Lambda(lambda x: marked(x, state, state, *weights)[1], output_shape=lstm.output.shape[1:])
    return converted(keras.Model(network.input, after(fused(before(network.input)))))


def wide() -> bytes:
    """The start of VGG, whose second convolution has 224x224x64 on both sides."""
    image = keras.Input((224, 224, 3))
    x = layers.MaxPooling2D(8)(_conv(_conv(image, 64, 3), 64, 3))
    return converted(initialised(keras.Model(image, layers.Conv2D(4, 1)(x))))


def mobilenet_v2() -> bytes:
    return converted(initialised(keras.applications.MobileNetV2((224, 224, 3), weights=None)))


NETWORKS: dict[str, Callable[[], bytes]] = {
    "cnn-float32": partial(cnn, "float32"),
    "cnn-float16": partial(cnn, "float16"),
    "cnn-dynamic": partial(cnn, "dynamic"),
    "cnn-int8": partial(cnn, "int8"),
    "transformer-float32": partial(transformer, "float32"),
    "transformer-dynamic": partial(transformer, "dynamic"),
    "lstm-while": lstm_while,
    "lstm-fused": lstm_fused,
    "wide-float32": wide,
    "mobilenet_v2": mobilenet_v2,
}
