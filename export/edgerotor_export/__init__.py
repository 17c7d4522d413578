"""From a trained network to a model file: calibration, ONNX, TFLite and parity."""
