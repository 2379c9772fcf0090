"""Files by way of the formats' own generated bindings, as a check on our reader and writer."""

from importlib import import_module

import flatbuffers

IDENTIFIERS = {"tflite": b"TFL3", "circle": b"CIR0"}


class Bindings:
    def __init__(self, format):
        self.format = format

    def __getitem__(self, name):
        if self.format == "tflite":
            return getattr(import_module("ai_edge_litert.schema_py_generated"), name)
        return getattr(import_module(f"circle_schema.v0_10.circle.{name.removesuffix('T')}"), name)

    def new(self, table, **fields):
        value = self[table + "T"]()
        for name, field in fields.items():
            assert hasattr(value, name)
            setattr(value, name, field)
        return value

    def unpack(self, data):
        return self["ModelT"].InitFromPackedBuf(data, 0)

    def pack(self, model):
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), IDENTIFIERS[self.format])
        return bytes(builder.Output())

    def sample(self):
        """A GATHER of int8[2, 3] at two constant indices."""
        new, types = self.new, self["TensorType"]
        quantization = new("QuantizationParameters", scale=[0.5], zeroPoint=[-3])
        tensors = [
            new("Tensor", name="x", type=types.INT8, shape=[2, 3], shapeSignature=[-1, 3], quantization=quantization),
            new("Tensor", name="at", type=types.INT16, shape=[2], buffer=1),
            new("Tensor", name="y", type=types.INT8, shape=[2, 2], quantization=quantization),
        ]
        tag, options = self["BuiltinOptions"].GatherOptions, new("GatherOptions", axis=-1)
        operator = new("Operator", inputs=[0, 1], outputs=[2], builtinOptionsType=tag, builtinOptions=options)
        return new(
            "Model",
            operatorCodes=[new("OperatorCode", deprecatedBuiltinCode=36, builtinCode=36, version=6)],
            subgraphs=[new("SubGraph", tensors=tensors, operators=[operator], inputs=[0], outputs=[2], name="main")],
            buffers=[new("Buffer"), new("Buffer", data=[2, 0, 1, 0])],
        )
