"""Write a model as an ONNX graph."""

from hiforest.extras import needing

with needing("onnx", "Exporting a model"):
    import onnx  # noqa: F401
