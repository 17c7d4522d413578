"""Lowers the int8 ONNX graph to TFLite, so that both carry the same weights and the same steps.

ONNX has (batch, channels, length) in unsigned codes. TFLite gets (1, 1, length, channels) in signed
ones. A ReLU needs no operator in either: its output's codes start at zero.
"""

from typing import Any

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from edgerotor.errors import ExportError
from edgerotor_export.tflite_writer import Tensor, Writer


def tflite_graph(model: onnx.ModelProto) -> bytes:
    return _Lowering(model.graph).lowered()


class _Lowering:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph, self._writer = graph, Writer()
        self._arrays = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
        self._makers = {node.output[0]: node for node in graph.node}
        self._quantizers = {
            node.input[0]: node for node in graph.node if node.op_type == "QuantizeLinear"
        }
        self._tensors: dict[str, Tensor] = {}

    def lowered(self) -> bytes:
        (source,) = self._graph.input
        width, *length = (size.dim_value for size in source.type.tensor_type.shape.dim[1:])
        first = self._activation(source.name, (1, 1, *length, width) if length else (1, width))
        handlers = {
            "Conv": self._convolution,
            "Gemm": self._dense,
            "Add": self._add,
            "MaxPool": self._max_pool,
            "AveragePool": self._average_pool,
            "Reshape": self._flatten,
        }
        for node in self._graph.node:
            if node.op_type in handlers:
                handlers[node.op_type](node)
            elif node.op_type not in ("QuantizeLinear", "DequantizeLinear"):
                raise ExportError(f"{node.op_type} has no int8 form in this exporter")
        return self._writer.finish(first, self._operand(self._graph.output[0].name))

    def _activation(self, name: str, shape: tuple[int, ...]) -> Tensor:
        step, zero = (self._arrays[each].item() for each in self._quantizers[name].input[1:])
        self._tensors[name] = self._writer.activation(shape, step, zero - 128)
        return self._tensors[name]

    def _operand(self, name: str) -> Tensor:
        """The tensor behind a value that was quantized and dequantized again."""
        return self._tensors[self._makers[self._makers[name].input[0]].input[0]]

    def _codes_and_steps(self, name: str) -> tuple[NDArray[Any], list[float]]:
        codes, steps = (self._arrays[each] for each in self._makers[name].input[:2])
        return codes, steps.ravel().tolist()

    def _convolution(self, node: onnx.NodeProto) -> None:
        source, (weights, steps) = (
            self._operand(node.input[0]),
            self._codes_and_steps(node.input[1]),
        )
        (stride,), (before, after) = _attribute(node, "strides"), _attribute(node, "pads")
        kernels, _, size = weights.shape
        length = (source.shape[2] + before + after - size) // stride + 1
        # SAME puts the odd one of its padding at the end, where PyTorch may have it at the start.
        same_total = (-(-source.shape[2] // stride) - 1) * stride + size - source.shape[2]
        same = length == -(-source.shape[2] // stride) and before == max(same_total, 0) // 2
        if not same:
            source = self._padded(source, before, after)
        padding = schema.Padding.SAME if same else schema.Padding.VALID
        self._writer.operator(
            "CONV_2D",
            [
                source.number,
                self._writer.constant(weights.transpose(0, 2, 1)[:, None], steps),
                self._bias(node),
            ],
            self._activation(node.output[0], (1, 1, length, kernels)),
            schema.Conv2DOptionsT(padding=padding, strideW=stride, strideH=1),
        )

    def _padded(self, source: Tensor, before: int, after: int) -> Tensor:
        _, _, length, width = source.shape
        padded = self._writer.activation(
            (1, 1, before + length + after, width), source.step, source.zero
        )
        sizes = self._writer.constant(np.array([[0, 0], [0, 0], [before, after], [0, 0]], np.int32))
        return self._writer.operator("PAD", [source.number, sizes], padded)

    def _dense(self, node: onnx.NodeProto) -> None:
        source, (weights, steps) = (
            self._operand(node.input[0]),
            self._codes_and_steps(node.input[1]),
        )
        # Flattening gave (channels, length) in ONNX, and gives (length, channels) here.
        weights = (
            weights.reshape(len(weights), source.shape[-1], -1)
            .swapaxes(1, 2)
            .reshape(weights.shape)
        )
        self._writer.operator(
            "FULLY_CONNECTED",
            [source.number, self._writer.constant(weights, steps), self._bias(node)],
            self._activation(node.output[0], (1, len(weights))),
            schema.FullyConnectedOptionsT(),
        )

    def _bias(self, node: onnx.NodeProto) -> int:
        return self._writer.constant(*self._codes_and_steps(node.input[2]))

    def _add(self, node: onnx.NodeProto) -> None:
        first, second = map(self._operand, node.input)
        output = self._activation(node.output[0], first.shape)
        self._writer.operator("ADD", [first.number, second.number], output, schema.AddOptionsT())

    def _pooled(self, node: onnx.NodeProto) -> tuple[Tensor, int, tuple[int, ...]]:
        source, (size,) = self._operand(node.input[0]), _attribute(node, "kernel_shape")
        return source, size, (1, 1, source.shape[2] // size, source.shape[3])

    def _max_pool(self, node: onnx.NodeProto) -> None:
        source, size, shape = self._pooled(node)
        options = schema.Pool2DOptionsT(
            padding=schema.Padding.VALID, strideW=size, strideH=1, filterWidth=size, filterHeight=1
        )
        self._writer.operator(
            "MAX_POOL_2D", [source.number], self._activation(node.output[0], shape), options
        )

    def _average_pool(self, node: onnx.NodeProto) -> None:
        """As a depthwise convolution of ones, because XNNPACK refuses an int8 average pool."""
        source, size, shape = self._pooled(node)
        width = shape[-1]
        ones = self._writer.constant(
            np.ones((1, 1, size, width), np.int8), [1 / size] * width, axis=3
        )
        bias = self._writer.constant(np.zeros(width, np.int32), [source.step / size] * width)
        options = schema.DepthwiseConv2DOptionsT(
            padding=schema.Padding.VALID, strideW=size, strideH=1, depthMultiplier=1
        )
        output = self._activation(node.output[0], shape)
        self._writer.operator("DEPTHWISE_CONV_2D", [source.number, ones, bias], output, options)

    def _flatten(self, node: onnx.NodeProto) -> None:
        """A fully connected layer flattens its own input."""
        self._tensors[node.output[0]] = self._operand(node.input[0])


def _attribute(node: onnx.NodeProto, name: str) -> Any:
    return onnx.helper.get_node_attr_value(node, name)
