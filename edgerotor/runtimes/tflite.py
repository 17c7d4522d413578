"""LiteRT, or on 32-bit ARM its predecessor tflite-runtime, which has the same interface."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from edgerotor._arrays import Floats

try:
    from ai_edge_litert.interpreter import Interpreter
except ModuleNotFoundError:
    from tflite_runtime.interpreter import Interpreter


class Graph:
    def __init__(self, graph: bytes) -> None:
        with _no_greeting():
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


@contextmanager
def _no_greeting() -> Iterator[None]:
    """LiteRT announces its delegate on standard error, and has no setting to stop that."""
    if threading.active_count() > 1:  # another thread's message would be lost with it
        yield
        return
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
