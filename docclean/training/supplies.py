"""The fonts and photographs that the typesetter draws with."""

import functools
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


@functools.lru_cache(1024)
def font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


@functools.cache
def ideographs(path: Path) -> list[str]:
    return [chr(code) for code in TTFont(path).getBestCmap() if code > 0x3040]


@functools.cache
def photographs() -> list[Image.Image]:
    return [Image.open(path).convert("RGB") for path in sorted((FOLDER / "photos").glob("*.jpg"))]
