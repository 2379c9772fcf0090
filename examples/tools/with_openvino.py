"""OpenVINO's TFLite importer and its CPU plug-in: opsieve check -b py:with_openvino.py:run"""

from tempfile import NamedTemporaryFile

import openvino

__version__ = openvino.__version__


def run(model, inputs):
    core = openvino.Core()
    with NamedTemporaryFile(suffix=".tflite", buffering=0) as file:
        file.write(model)
        compiled = core.compile_model(core.read_model(file.name), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    request = compiled.create_infer_request()
    request.infer(inputs)
    return [tensor.data.copy() for tensor in request.output_tensors]
