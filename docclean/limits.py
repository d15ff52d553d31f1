"""The stated limits on input. A0 at 300 dpi is 139 megapixels."""

from docclean.errors import BadDocument

MAX_PIXELS = 200_000_000
MAX_PAGES = 20_000


def check_pixels(width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise BadDocument(
            f"A page of {width:.0f} x {height:.0f} pixels is past the limit of {MAX_PIXELS // 10**6} megapixels.",
            "Scan it at a lower resolution, or in parts.",
        )


def check_pages(count: int) -> None:
    if count > MAX_PAGES:
        raise BadDocument(f"The file is past the limit of {MAX_PAGES:,} pages.", "Split it.")
