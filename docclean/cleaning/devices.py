"""Choosing where a network runs, and at what precision."""

import torch

from docclean.errors import SetupError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = name.partition(":")
    if name == "cpu" or (kind == "cuda" and (index or "0") in map(str, range(torch.cuda.device_count()))):
        return torch.device(name)
    raise SetupError(f"This machine has no device '{name}'.", "Use 'auto', 'cpu', or 'cuda' on an NVIDIA GPU.")


def fastest_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return torch.bfloat16 if native else torch.float32


def autocast(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, fastest_precision(device) == torch.bfloat16)


def int8_is_fastest(device: torch.device) -> bool:
    """On x86 without AMX. With it, bfloat16 leaves the convolutions too little time to pay for the rounding."""
    return device.type == "cpu" and torch.cpu._is_avx2_supported() and not torch.cpu._is_amx_tile_supported()
