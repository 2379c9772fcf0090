"""TVM's Relax front end, compiled with LLVM: opsieve check -b py:with_tvm.py:run"""

import tflite
import tvm
from tvm.relax.frontend.tflite import from_tflite

__version__ = tvm.__version__


def run(model, inputs):
    module = from_tflite(tflite.Model.GetRootAsModel(model))
    machine = tvm.relax.VirtualMachine(tvm.compile(module, "llvm"), tvm.cpu())
    result = machine["main"](*map(tvm.runtime.tensor, inputs))
    return [each.numpy() for each in ([result] if isinstance(result, tvm.runtime.Tensor) else result)]
