"""Where the networks run."""

import torch

from facemark.errors import FacemarkError
from facemark.placing.options import Device

CPU = torch.device("cpu")
FELL_BACK = "The GPU ran out of memory, so the processor took over."


def torch_device(choice: str) -> torch.device:
    available = {
        Device.CUDA: torch.cuda.is_available(),
        Device.MPS: torch.backends.mps.is_available(),
        Device.CPU: True,
    }
    device = Device(choice)
    if device is Device.AUTO:
        device = Device.CUDA if available[Device.CUDA] else Device.CPU
    if not available[device]:
        raise FacemarkError(f"This computer has no {device} device that PyTorch can use.")
    return torch.device(device.value)


def is_full_gpu(error: RuntimeError) -> bool:
    """Only some of the ways for a GPU to run out have an exception class of their own."""
    return "out of memory" in str(error) or "ALLOC_FAILED" in str(error)


def block_size(device: torch.device) -> int:
    """How many patches a network takes at once: what a processor's cache holds, or a GPU's fill."""
    return 100 if device == CPU else 8192
