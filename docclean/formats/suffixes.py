"""The file types that hold pages."""

IMAGE_SUFFIXES = frozenset(
    ".png .jpg .jpeg .jpe .jfif .tif .tiff .webp .bmp .gif .jp2 .j2k .jpx .jpf "
    ".pnm .pbm .pgm .ppm .heic .heif .avif".split()
)
SUFFIXES = IMAGE_SUFFIXES | {".pdf"}
