"""Assembles a TFLite flatbuffer from tensors and operators."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

_TYPES = {np.dtype(np.int8): schema.TensorType.INT8, np.dtype(np.int32): schema.TensorType.INT32}
# The earliest version of each operator that takes int8, so that old runtimes accept the graph.
_VERSIONS = {
    "CONV_2D": 3,
    "DEPTHWISE_CONV_2D": 3,
    "FULLY_CONNECTED": 4,
    "ADD": 2,
    "MAX_POOL_2D": 2,
    "PAD": 2,
}


class Tensor(NamedTuple):
    """An int8 activation, whose value is (code - zero) * step."""

    number: int
    shape: tuple[int, ...]
    step: float
    zero: int


class Writer:
    def __init__(self) -> None:
        self._graph = schema.SubGraphT(tensors=[], operators=[])
        self._buffers = [schema.BufferT()]  # the format keeps the first one empty
        self._operators: list[str] = []

    def activation(self, shape: Sequence[int], step: float, zero: int) -> Tensor:
        quantization = schema.QuantizationParametersT(scale=[step], zeroPoint=[zero])
        return Tensor(
            self._tensor(shape, np.dtype(np.int8), 0, quantization), tuple(shape), step, zero
        )

    def constant(self, codes: NDArray[Any], steps: Sequence[float] = (), axis: int = 0) -> int:
        """Adds weights with a step for each index of `axis`, or plain integers with none."""
        self._buffers.append(schema.BufferT(data=np.frombuffer(codes.tobytes(), np.uint8)))
        quantization = schema.QuantizationParametersT(
            scale=[*steps], zeroPoint=[0] * len(steps), quantizedDimension=axis
        )
        return self._tensor(
            codes.shape, codes.dtype, len(self._buffers) - 1, quantization if len(steps) else None
        )

    def operator(
        self, name: str, inputs: Sequence[int], output: Tensor, options: Any = None
    ) -> Tensor:
        if name not in self._operators:
            self._operators.append(name)
        kind = type(options).__name__.removesuffix("T") if options else "NONE"
        self._graph.operators.append(
            schema.OperatorT(
                opcodeIndex=self._operators.index(name),
                inputs=[*inputs],
                outputs=[output.number],
                builtinOptionsType=getattr(schema.BuiltinOptions, kind),
                builtinOptions=options,
            )
        )
        return output

    def finish(self, source: Tensor, result: Tensor) -> bytes:
        self._graph.inputs, self._graph.outputs = [source.number], [result.number]
        codes = [
            schema.OperatorCodeT(
                deprecatedBuiltinCode=code, builtinCode=code, version=_VERSIONS.get(name, 1)
            )
            for name in self._operators
            for code in [getattr(schema.BuiltinOperator, name)]
        ]
        model = schema.ModelT(
            version=3, operatorCodes=codes, subgraphs=[self._graph], buffers=self._buffers
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _tensor(
        self, shape: Sequence[int], dtype: np.dtype[Any], buffer: int, quantization: Any
    ) -> int:
        number = len(self._graph.tensors)
        self._graph.tensors.append(
            schema.TensorT(
                shape=[*shape],
                type=_TYPES[dtype],
                buffer=buffer,
                name=f"t{number}",
                quantization=quantization,
            )
        )
        return number
