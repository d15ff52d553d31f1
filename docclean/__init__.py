"""Clean bad scans and read them. `Cleaner.load()(pages)` takes and gives Pillow images."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from docclean.pipeline.cleaner import Cleaner

__all__ = ["Cleaner"]


def __getattr__(name: str) -> object:
    # Importing torch takes a second, which `docclean --help` should not pay.
    if name == "Cleaner":
        from docclean.pipeline.cleaner import Cleaner

        return Cleaner
    raise AttributeError(name)
