"""Page images as PDF streams."""

import io
import struct
from dataclasses import dataclass

from PIL import Image, TiffImagePlugin

from docclean.formats.metadata import bare_jpeg, bare_jpeg_2000
from docclean.imaging.pixels import Pixels, from_pillow, is_bilevel

JPEG_QUALITIES = (90, 80, 65, 50, 35, 20)
COLOUR_SPACES = {"L": "/DeviceGray", "1": "/DeviceGray", "RGB": "/DeviceRGB", "CMYK": "/DeviceCMYK"}


@dataclass(frozen=True)
class Picture:
    entries: str
    """The stream's dictionary."""
    stream: bytes


def _picture(image: Image.Image, stream: bytes, encoding: str, bits: int = 8, space: str = "") -> Picture:
    size = f"/Width {image.width}/Height {image.height}/BitsPerComponent {bits}"
    return Picture(
        f"<</Type/XObject/Subtype/Image{size}/ColorSpace {space or COLOUR_SPACES[image.mode]}{encoding}>>", stream
    )


def as_stored(image: Image.Image, data: bytes) -> Picture | None:
    """The file's own compressed pixels, where PDF can hold them."""
    if image.format in ("JPEG", "MPO"):
        inverted = "/Decode[1 0 1 0 1 0 1 0]" if image.mode == "CMYK" and "adobe" in image.info else ""
        return _picture(image, bare_jpeg(data), "/Filter/DCTDecode" + inverted)
    if image.format == "JPEG2000" and image.mode in ("L", "RGB") and data[4:8] == b"jP  ":  # PDF wants its boxes
        return _picture(image, bare_jpeg_2000(data), "/Filter/JPXDecode")
    if image.format != "PNG" or image.has_transparency_data or image.info.get("interlace") or data[24] > 8:
        return None
    if getattr(image, "is_animated", False):
        return None
    chunks: dict[bytes, list[bytes]] = {}
    position, bits = 8, data[24]
    while position + 8 <= len(data) and b"IEND" not in chunks:
        length, kind = struct.unpack_from(">I4s", data, position)
        chunks.setdefault(kind, []).append(data[position + 8 : position + 8 + length])
        position += length + 12
    palette = chunks[b"PLTE"][0] if image.mode == "P" else b""
    space = f"[/Indexed/DeviceRGB {len(palette) // 3 - 1}<{palette.hex()}>]" if palette else ""
    rows = f"/Predictor 15/Colors {len(image.getbands())}/BitsPerComponent {bits}/Columns {image.width}"
    return _picture(image, b"".join(chunks[b"IDAT"]), f"/Filter/FlateDecode/DecodeParms<<{rows}>>", bits, space)


def lossless(pixels: Pixels) -> Picture:
    image = Image.fromarray(pixels)
    if is_bilevel(pixels):
        return min(group_4(pixels), _encoded(_one_bit(pixels), "PNG"), key=lambda picture: len(picture.stream))
    if pixels.ndim == 3 and image.getcolors(256):
        paletted = image.quantize(256, Image.Quantize.MEDIANCUT)
        image = paletted if (from_pillow(paletted) == pixels).all() else image
    return _encoded(image, "PNG")


def within(pixels: Pixels, budget: float) -> Picture:
    """The best JPEG that fits `budget` bytes. Flat pages that no JPEG fits are smaller without loss."""
    image = Image.fromarray(pixels)
    for quality in JPEG_QUALITIES:
        picture = _encoded(image, "JPEG", quality=quality, optimize=True)
        if len(picture.stream) <= budget:
            return picture
    few_shades = _encoded(image.quantize(4, dither=Image.Dither.NONE), "PNG", bits=2) if pixels.ndim == 2 else picture
    return min(lossless(pixels), few_shades, picture, key=lambda picture: max(len(picture.stream), budget))


def _encoded(image: Image.Image, kind: str, **options: int) -> Picture:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    picture = as_stored(Image.open(buffer), buffer.getvalue())
    assert picture
    return picture


def _one_bit(bilevel: Pixels) -> Image.Image:
    return Image.fromarray(bilevel).convert("1", dither=Image.Dither.NONE)


def group_4(bilevel: Pixels) -> Picture:
    image, buffer = _one_bit(bilevel), io.BytesIO()
    image.save(buffer, "TIFF", compression="group4", strip_size=2**31 - 1)
    tags = Image.open(buffer).getexif()
    start, length = tags[TiffImagePlugin.STRIPOFFSETS], tags[TiffImagePlugin.STRIPBYTECOUNTS]
    fax = f"/Filter/CCITTFaxDecode/DecodeParms<</K -1/Columns {image.width}/Rows {image.height}/BlackIs1 true>>"
    return _picture(image, buffer.getvalue()[start : start + length], fax, bits=1)
