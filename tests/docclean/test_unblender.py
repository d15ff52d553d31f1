"""Digital pages: their watermarks are lifted, and the rest is left as it is."""

from random import Random

import numpy as np
import pytest
from PIL import Image, ImageDraw

from docclean.cleaning.rendered import without_dust
from docclean.imaging.pixels import to_grey
from docclean.training import supplies
from docclean.training.damage import Damage
from evaluation.metrics import psnr
from evaluation.paper.damage import FONTS, damaged
from tests.helpers import TEXT, page


def illustrated():
    """Prose, a shaded listing with a grey comment, and a bar chart."""
    image = page("\n".join([TEXT] * 6), (1600, 1248)).convert("RGB")
    draw, face = ImageDraw.Draw(image), supplies.font(supplies.FOLDER / "fonts/cousine-400-normal.woff", 34)
    draw.rectangle((760, 60, 1540, 560), (240, 240, 240))
    draw.multiline_text((790, 90), "total = rent * months\n" * 6, "black", face, spacing=26)
    draw.text((790, 480), "# paid in advance", (130, 130, 130), face)
    for number, colour in enumerate([(140, 170, 230), (250, 180, 120), (190, 190, 190)]):
        draw.rectangle((850 + 200 * number, 700 + 90 * number, 980 + 200 * number, 1150), colour)
    return image


def marked(image, colour, opacity=0.4):
    mask, result = Image.new("L", image.size), image.copy()
    ImageDraw.Draw(mask).text((250, 230), "ENTWURF", round(255 * opacity), supplies.font(FONTS[0], 210))
    result.paste(colour, mask=mask)
    return result


def test_a_clean_page_with_shading_and_a_chart_keeps_every_pixel(cleaner):
    assert np.array_equal(cleaner([illustrated()])[0], illustrated())


@pytest.mark.parametrize(("mode", "colour"), [("RGB", "red"), ("RGB", "blue"), ("L", "gray")])
def test_a_mark_is_lifted_off_text_and_shading(cleaner, mode, colour):
    original = illustrated().convert(mode)
    noisy = marked(original, colour)
    original, noisy, result = map(np.asarray, (original, noisy, cleaner([noisy])[0]))
    assert psnr(original, result) > psnr(original, noisy) + 15
    assert np.array_equal(result[600:], original[600:])
    under = (to_grey(original) == 240) & (to_grey(noisy) != 240)
    assert abs(np.median(to_grey(result)[under]) - 240) <= 1


def test_a_scan_is_not_taken_for_a_digital_page(cleaner):
    pixels = np.asarray(marked(illustrated(), "red"))
    scan = Damage(pixels, Random(0))
    for step in (scan.paper, scan.optics, scan.sensor_noise):
        step()
    bilevel = np.where(np.asarray(page()) < 128, 0, 255).astype(np.uint8)
    pages = [pixels, scan.pixels, damaged(pixels, "salt_pepper", 1, Random(0)), bilevel]
    assert [cleaner.clean_patch(given).is_rendered for given in pages] == [True, *[False] * 3]


def test_of_what_the_generator_erased_only_lone_specks_go():
    kept = np.full((100, 300), 255, np.uint8)
    kept[20, 10:290] = kept[60:63, 100:103] = kept[40:63, 80:96] = 0  # a hairline, and a full stop after a letter
    dusty, restored = kept.copy(), np.full_like(kept, 255)
    dusty[70:74, 200:204] = restored[40:63, 80:96] = 0
    restored[60:63, 100:103] = 0
    assert np.array_equal(without_dust(dusty, restored), kept)
