"""tf2onnx, with ONNX Runtime to run its result: opsieve check -b py:with_tf2onnx.py:run"""

import os
from tempfile import NamedTemporaryFile

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import

import onnxruntime
import tf2onnx

__version__ = f"{tf2onnx.__version__}, with ONNX Runtime {onnxruntime.__version__}"


def run(model, inputs):
    with NamedTemporaryFile(suffix=".tflite", buffering=0) as file:
        file.write(model)
        converted, _ = tf2onnx.convert.from_tflite(file.name)
    session = onnxruntime.InferenceSession(converted.SerializeToString())
    return session.run(None, {each.name: x for each, x in zip(session.get_inputs(), inputs, strict=True)})
