"""Mixed precision, where the hardware multiplies bfloat16 itself."""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn


@cache
def has_bfloat16(device_type: str) -> bool:
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    abilities = torch.cpu.get_capabilities() if device_type == "cpu" else {}
    return any(abilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, has_bfloat16(device.type))


def run_mixed(network: nn.Module, cloud: Tensor, *more: object) -> Any:
    """The network's output as float32, so that losses and geometry keep their precision."""
    with mixed_precision(cloud.device):
        output = network(cloud, *more)
    if isinstance(output, Tensor):
        return output.float()
    return type(output)(*(field.float() for field in output))
