"""Where the kernels run."""

import torch
import triton

# With TRITON_INTERPRET=1, Triton runs the same kernels slowly on the processor's tensors.
DEVICE_TYPE = "cpu" if triton.knobs.runtime.interpret else "cuda"
runtime = torch.get_device_module(DEVICE_TYPE)


def current_device() -> torch.device:
    if not runtime.is_available():
        raise ValueError(f"PyTorch {torch.__version__} finds no CUDA GPU: check its driver, or use the device 'cpu'.")
    return torch.empty(0, device=DEVICE_TYPE).device
