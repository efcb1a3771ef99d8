"""Run a fitted model elsewhere than on the processor: on a GPU, or in an ONNX runtime."""
