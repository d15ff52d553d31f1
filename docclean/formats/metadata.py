"""Compressed pictures without what a camera wrote into them: its position, its owner, and further pictures."""

import re
import struct

JPEG_MARKER = re.compile(rb"\xff([^\x00\xff\xd0-\xd7])")  # the others stand within compressed data
END_OF_IMAGE, COMMENT, JFIF, ADOBE = 0xD9, 0xFE, 0xE0, 0xEE


def bare_jpeg(data: bytes) -> bytes:
    """The segments that decoding needs, and the colour profile."""
    parts, position = [data[:2]], 2
    while (marker := JPEG_MARKER.search(data, position)) and marker[1][0] != END_OF_IMAGE:
        kind, end = marker[1][0], marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        is_extra = kind == COMMENT or JFIF < kind <= 0xEF
        is_needed = not is_extra or kind == ADOBE or data.startswith(b"ICC_PROFILE", marker.end() + 2)
        parts.append(data[position : end if is_needed else marker.start()])
        position = end
    return b"".join([*parts, data[position : marker.end() if marker else None]])


def bare_jpeg_2000(data: bytes) -> bytes:
    parts, position = [], 0
    while position + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        length = int.from_bytes(data[position + 8 : position + 16]) if length == 1 else length or len(data)
        if kind in (b"jP  ", b"ftyp", b"jp2h", b"jp2c"):
            parts.append(data[position : position + length])
        position += max(length, 8)
    return b"".join(parts)
