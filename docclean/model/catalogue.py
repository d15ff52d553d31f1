"""Finding a model by name or path, without importing torch."""

import hashlib
from pathlib import Path

from docclean.errors import SetupError

SHIPPED = Path(__file__).with_name("weights")


def locate(model: str | Path) -> Path:
    if str(model) == "default":
        model = SHIPPED / "default.safetensors"
    if not Path(model).is_file():
        raise SetupError(f"There is no model at {model}.", "Give 'default' or the path of a checkpoint.")
    return Path(model)


def fingerprint(model: str | Path) -> str:
    return hashlib.sha256(locate(model).read_bytes()).hexdigest()[:16]
