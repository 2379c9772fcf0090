"""The passes of LiteRT's converter: opsieve check -b py+rewrite:with_litert_converter.py:optimise"""

import litert_converter
from litert_converter.mlir import ir, passmanager
from litert_converter.mlir._mlir_libs import converter_api_ext, model_utils_ext

__version__ = litert_converter.__version__


def optimise(model):
    with ir.Context() as context:
        converter_api_ext.prepare_mlir_context(context)
        module = model_utils_ext.flatbuffer_to_mlir(model, context)
        config = converter_api_ext.ConvertToTFLConfig()
        converter_api_ext.run_convert_to_tfl_passes(module, passmanager.PassManager(), config)
        return converter_api_ext.export_flatbuffer_to_bytes(module.operation)
