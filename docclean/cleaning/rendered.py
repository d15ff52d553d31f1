"""Pages that were rendered and never scanned: telling them from scans, and taking off only watermarks and dust."""

import cv2
import numpy as np

from docclean.cleaning.runner import Runner
from docclean.cleaning.tiling import WHITE, all_cells, plan_tiles
from docclean.imaging.pixels import Pixels, largest_plane, square, to_grey

SPARED = 0.4  # of the inked area: few scans have a quarter that needs no change, and most rendered pages have over half
LEAST_PRISTINE = 0.05  # even a page full of watermarks has this much
MISJUDGED = 0.1  # what the classifier takes for a scanner's marks on a rendered page
GHOST, FLAT, INK_DEPTH = 10, 6, 50  # grey levels: a mark's trace, within a flat stroke, and print below its ground
PALE, DARK = 170, 100  # grey levels: paper or shading, and the core of a speck
LIKELY, SURE = 80, 200  # the unblender's chance of a mark, out of 255
PLAIN_SHARE = 0.05  # of a mark, that must show as a flat stroke
LEAST_MARK, LARGEST_SPECK = 600, 100  # pixels


def is_spared(pristine: float, damage: dict[str, float]) -> bool:
    """A scanner spares no part of a page. Where much is spared, the rest is shading, charts or screenshots."""
    scanner_marks = damage["salt_pepper"] + damage["blur"] + damage["fade"]
    is_mostly_spared = pristine > LEAST_PRISTINE and pristine + damage["watermark"] > SPARED
    return is_mostly_spared and scanner_marks < max(pristine / 2, MISJUDGED)


def without_marks(given: Pixels, runner: Runner, tile_pixels: int) -> Pixels:
    """Nothing is packed or skipped here: a mark's colour is judged from all that lies around it."""
    page, marked = given.copy(), np.zeros_like(to_grey(given))
    for tile in plan_tiles(all_cells(given), tile_pixels):
        made = runner.start("unblender", np.atleast_3d(tile.gather(given))[None])()
        tile.scatter(made["page"][0], page)
        tile.scatter(made["marked"][0], marked)
    return _without_ghosts(cv2.copyTo(page, _whole_marks(marked, given, page), given.copy()), given)


def _whole_marks(odds: Pixels, given: Pixels, unblended: Pixels) -> Pixels:
    """A mask of the likely areas that show, somewhere, a stroke of one flat colour on pale paper. Pictures do not."""
    grey = to_grey(given)
    flat = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, square(3))[::4, ::4] <= FLAT
    before, after, likely = grey[::4, ::4], to_grey(unblended)[::4, ::4], odds[::4, ::4] > LIKELY
    plain = (odds[::4, ::4] > SURE) & flat & (after > PALE) & (cv2.subtract(after, before) > 1)
    count, labels = cv2.connectedComponents(cv2.dilate(likely.view(np.uint8), square(9)))
    evidence, area = (16 * np.bincount(labels[cells], minlength=count) for cells in (plain, likely))
    wanted = evidence >= np.maximum(LEAST_MARK, PLAIN_SHARE * area)
    mask = cv2.dilate((wanted[labels] & likely).view(np.uint8), square(3))
    return mask.repeat(4, 1).repeat(4, 0)[: odds.shape[0], : odds.shape[1]]


def _without_ghosts(unblended: Pixels, given: Pixels) -> Pixels:
    """On flat shading, a slightly wrong tint or edge leaves a ghost of the mark. It takes the shade around it."""
    shade = cv2.resize(cv2.medianBlur(unblended[::4, ::4], 25), given.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    off = largest_plane(cv2.absdiff(unblended, shade))
    clear_of_ink = cv2.dilate(cv2.subtract(to_grey(shade), to_grey(unblended)), square(3)) < INK_DEPTH
    faint = (off <= GHOST) | (clear_of_ink & (cv2.medianBlur(off, 5) <= GHOST))
    return cv2.copyTo(shade, largest_plane(cv2.absdiff(unblended, given)) * faint, unblended.copy())


def without_dust(page: Pixels, restored: Pixels) -> Pixels:
    """Of all the changes in `restored`, only the small dark specks that it took whole off bare paper."""
    grey = to_grey(page)
    count, labels = cv2.connectedComponents((inked := grey < WHITE).view(np.uint8))
    near_ink = cv2.erode(to_grey(restored), square(9)) < WHITE
    area, kept, dark = (np.bincount(labels[part], minlength=count) for part in (inked, inked & near_ink, grey < DARK))
    result = page.copy()
    result[((area <= LARGEST_SPECK) & (kept == 0) & (dark > 0))[labels]] = 255
    return result
