"""The file types that hold pages, and those of results."""

from typing import Literal

IMAGE_SUFFIXES = frozenset(
    ".png .jpg .jpeg .jpe .jfif .tif .tiff .webp .bmp .gif .jp2 .j2k .jpx .jpf "
    ".pnm .pbm .pgm .ppm .heic .heif .avif".split()
)
SUFFIXES = IMAGE_SUFFIXES | {".pdf"}

Export = Literal["json", "hocr", "alto"]
Format = Literal["pdf", "txt", Export]
RESULT_SUFFIXES: dict[str, Format] = {".pdf": "pdf", ".txt": "txt", ".json": "json", ".hocr": "hocr", ".xml": "alto"}
