"""Score on a GPU, with Triton kernels and PyTorch tensors."""

from hiforest.extras import needing

with needing("gpu", "Scoring on a GPU"):
    import torch  # noqa: F401
    import triton  # noqa: F401
