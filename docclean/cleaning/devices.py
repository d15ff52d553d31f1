"""Choosing where a network runs, and at what precision."""

import re

import torch

from docclean.errors import SetupError

AMPERE = 8  # the first generation of cards with bfloat16


def choose_device(name: str) -> torch.device:
    cards = [torch.device("cuda", index) for index in range(torch.cuda.device_count())] if name != "cpu" else []
    named = [card for card in cards if name in ("auto", "cuda", str(card))]
    if usable := list(filter(_has_kernels, named)):
        return usable[0]
    if name in ("auto", "cpu"):
        return torch.device("cpu")
    if named:
        raise SetupError(f"This torch has no kernels for the card '{name}'.", "Use 'cpu', or install a torch that has.")
    raise SetupError(f"This machine has no device '{name}'.", "Use 'auto', 'cpu', or 'cuda' on an NVIDIA GPU.")


def _has_kernels(card: torch.device) -> bool:
    """torch calls a card available even if it is older than any that torch was built for."""
    major, minor = torch.cuda.get_device_capability(card)
    built = [int(found[1]) for name in torch.cuda.get_arch_list() if (found := re.match(r"sm_(\d+)", name))]
    return 10 * major + minor >= min(built, default=0)


def fastest_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= AMPERE
    else:
        native = _cpu_has("avx512_bf16") or _cpu_has("amx_tile")
    return torch.bfloat16 if native else torch.float32


def _cpu_has(feature: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(feature))


def autocast(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, fastest_precision(device) == torch.bfloat16)
