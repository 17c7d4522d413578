"""LiteRT, or on 32-bit ARM its predecessor tflite-runtime, which has the same interface."""

import numpy as np

from edgerotor._arrays import Floats

try:
    from ai_edge_litert.interpreter import Interpreter
except ModuleNotFoundError:
    from tflite_runtime.interpreter import Interpreter


class Graph:
    def __init__(self, graph: bytes) -> None:
        self._interpreter = Interpreter(model_content=graph, num_threads=1)
        self._interpreter.allocate_tensors()
        (source,) = self._interpreter.get_input_details()
        (result,) = self._interpreter.get_output_details()
        self._input = self._interpreter.tensor(source["index"])
        self._output = self._interpreter.tensor(result["index"])
        self._input_step, self._input_zero = source["quantization"]
        self._output_step, self._output_zero = result["quantization"]
        self._labels = result["shape"][-1]

    def __call__(self, inputs: Floats) -> Floats:
        steps = np.rint(inputs / np.float32(self._input_step))
        steps += self._input_zero
        codes = steps.clip(-128, 127, out=steps).astype(np.int8)
        logits = np.empty((len(inputs), self._labels), np.float32)
        for index, code in enumerate(codes):
            self._input()[...] = code.T  # the graph has its channels last
            self._interpreter.invoke()
            logits[index] = self._output()
        logits -= self._output_zero
        logits *= self._output_step
        return logits
