"""The fonts and photographs that the typesetter draws with."""

import functools
import io
from pathlib import Path

from fontTools.ttLib import TTFont
from PIL import Image, ImageFont

FOLDER = Path(__file__).with_name("materials")


def _named(*prefixes: str) -> list[Path]:
    return sorted(path for path in (FOLDER / "fonts").glob("*.woff") if path.name.startswith(prefixes))


HANDWRITING = _named("homemade", "mrs-saint")
JAPANESE = _named("noto-sans-jp")
PRINT = [path for path in _named("") if path not in HANDWRITING + JAPANESE]
COMMON = _named("tinos", "arimo", "carlito-400", "stix-two-text-400-normal", "besley", "archivo-narrow")
TYPEWRITER = _named("courier", "cutive", "special-elite", "xanh", "pt-mono", "cousine-400")
TILL = _named("share-tech", "vt323", "dot", "lekton", "nanum", "m-plus", "inconsolata", "anonymous", "ibm", "cousine")


@functools.lru_cache(4096)
def font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(io.BytesIO(_unpacked(path)), size, layout_engine=ImageFont.Layout.BASIC)


@functools.cache
def _unpacked(path: Path) -> bytes:
    """FreeType would decompress a WOFF file anew for each size."""
    face = TTFont(path, recalcBBoxes=False)
    face.flavor = None
    face.save(buffer := io.BytesIO())
    return buffer.getvalue()


@functools.cache
def characters(path: Path) -> frozenset[str]:
    return frozenset(map(chr, TTFont(path).getBestCmap()))


@functools.cache
def ideographs(path: Path) -> list[str]:
    return sorted(character for character in characters(path) if character > "\u3040")


@functools.cache
def photographs() -> list[Image.Image]:
    return [Image.open(path).convert("RGB") for path in sorted((FOLDER / "photos").glob("*.jpg"))]
