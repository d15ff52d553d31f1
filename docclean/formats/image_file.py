"""Pages from image files, through Pillow."""

import functools
import math
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps
from PIL.TiffImagePlugin import BITSPERSAMPLE, PHOTOMETRIC_INTERPRETATION, TiffImageFile

from docclean.formats.page import Page, View
from docclean.imaging.pixels import Pixels, drop_empty_colour, from_pillow, is_bilevel, resize, stretched
from docclean.limits import MAX_PAGES, check_pixels

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # check_pixels applies our own limit, before decoding

FORMATS = ["JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "JPEG2000", "PPM", "HEIF", "AVIF"]
NEW_SUBFILE_TYPE, THUMBNAIL_OR_MASK = 254, 0b101
PNG_BIT_DEPTH = 24  # its place in the file


class ImageFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.image = Image.open(path, formats=FORMATS)

    @functools.cached_property
    def _frames(self) -> list[int]:
        """Phones add previews and gain maps to a JPEG, and scanners add thumbnails to a TIFF. Neither is a page."""
        count = 1 if self.image.format == "MPO" else getattr(self.image, "n_frames", 1)
        if self.image.format != "TIFF" or count > MAX_PAGES:
            return list(range(count))
        pages = []
        for frame in range(count):
            self.image.seek(frame)
            if not self.image.getexif().get(NEW_SUBFILE_TYPE, 0) & THUMBNAIL_OR_MASK:
                pages.append(frame)
        return pages or [0]

    def notes(self) -> list[str]:
        return []

    def __len__(self) -> int:
        return len(self._frames)

    def frame(self, index: int) -> Image.Image:
        """As stored: not yet turned by its EXIF orientation."""
        self.image.seek(self._frames[index])
        check_pixels(*self.image.size)
        return self.image

    def pixels(self, index: int) -> Pixels:
        image = self.frame(index)
        if image.mode == "RGB" and self._bits() == 16:
            # Pillow keeps only the high byte, which may be a part of the range that is not used.
            flags, frame = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR, self._frames[index]
            _, [deep] = cv2.imdecodemulti(np.fromfile(self.path, np.uint8), flags, None, (frame, frame + 1))
            return drop_empty_colour(stretched(deep[..., ::-1]))
        pixels = from_pillow(ImageOps.exif_transpose(image))
        # Pillow inverts white-is-zero only up to 8 bits.
        white_is_zero = isinstance(image, TiffImageFile) and image.tag_v2.get(PHOTOMETRIC_INTERPRETATION) == 0
        return ~pixels if white_is_zero and self._bits() > 8 else pixels

    def _bits(self) -> int:
        if self.image.format == "PNG":
            with self.path.open("rb") as file:
                return file.read(PNG_BIT_DEPTH + 1)[-1]
        return int(max(self.image.tag_v2.get(BITSPERSAMPLE, [1]))) if isinstance(self.image, TiffImageFile) else 8

    def is_born_digital(self, index: int) -> bool:
        return False

    def read(self, index: int, view: View = "unread", read_line: object = None) -> Page:
        image = self.frame(index)
        # All but the first give only the shape of a pixel.
        tags = (image.info.get(name) for name in ("dpi", "jfif_density", "resolution", "aspect"))
        across, down = map(float, next(filter(None, tags), (0, 0)))
        tagged = math.isfinite(across * down) and min(across, down) > 0 and 0.2 < across / down < 5
        if image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
            across, down = down, across
        pixels = self.pixels(index)
        bilevel = is_bilevel(pixels)
        if not tagged:
            return Page(pixels, None, bilevel=bilevel)
        inches, dpi = (pixels.shape[1] / across, pixels.shape[0] / down), max(across, down)
        check_pixels(inches[0] * dpi, inches[1] * dpi)
        if abs(across / down - 1) > 0.05:
            pixels = resize(pixels, round(inches[0] * dpi), round(inches[1] * dpi))
        # Software writes 1, 72 or 96 when it does not know, which makes a full-size scan a poster.
        believable = "dpi" in image.info and min(inches) > 0.05 and max(inches) <= (200 if dpi > 97 else 18)
        return Page(pixels, (inches[0] * 72, inches[1] * 72) if believable else None, bilevel=bilevel)

    def close(self) -> None:
        self.image.close()


class ImageList(ImageFile):
    """Pages that are in memory, and belong to no file."""

    def __init__(self, images: list[Image.Image]) -> None:
        self.images = images

    def __len__(self) -> int:
        return len(self.images)

    def frame(self, index: int) -> Image.Image:
        self.image = self.images[index]  # type: ignore[assignment]
        check_pixels(*self.image.size)
        return self.image
