"""A page's geometry, decided once from its detected lines: polarity, which way up, skew and the size of its text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from docclean.imaging.geometry import Matrix, rotation, scaling
from docclean.imaging.lines import Strip, refined_angle
from docclean.imaging.paper import has_marks, is_negative
from docclean.imaging.pixels import Pixels, rescale, to_grey, turn
from docclean.ocr.rapid import Rapid
from docclean.text import SURE, sure_letters, words_of

TARGET_EM = 38  # pixels: the scale at which the network was trained
KEPT_EMS = 28, 45  # resampling costs sharpness, so such text keeps its size
EM_PER_HEIGHT = 0.74  # of a detected line
MAX_ENLARGEMENT = 4.5
ORDINARY_PIXELS = 20_000_000  # no page is enlarged past this, so that work follows the input's size
TEXTLESS_PIXELS = 9_000_000  # a letter page at 300 dpi
DETECTED_PIXELS = 850_000, 4_000_000  # at first, and at most
DETECTED_EMS = 10, 15  # text that the detector sees smaller than the first is shown again at the second
LINE_SHAPE = 3  # a strip this many times as long as it is high shows its direction
SAME_DIRECTION, LEAST_SKEW = 8, 0.25  # degrees
LEVEL_ODDS, DIAGONAL_ODDS = 2, 0.25  # against sideways; diagonal lines beside others are labels or a watermark
WHITE = 255, 255, 255
FIRST_VOTERS, VOTERS, SAMPLED_HEIGHTS = 3, 10, 6
UPRIGHT, OVERTURNED = 0.25, 0.8  # the classifier's chance that lines are upside down


@dataclass(frozen=True)
class Geometry:
    shape: tuple[int, int]
    """Height and width of the page as it arrived."""
    scale: float
    em: float | None = None
    """In its pixels. None where no text was found."""
    turns: int = 0
    """Quarter turns clockwise that stand it upright."""
    skew: float = 0
    """Degrees by which its lines then fall to the right."""
    negative: bool = False

    def upright(self, page: Pixels) -> Pixels:
        return turn(~page if self.negative else page, self.turns)

    @cached_property
    def _sizes(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """Width and height: upright, and scaled too."""
        height, width = self.shape[::-1] if self.turns % 2 else self.shape
        return (width, height), (max(round(width * self.scale), 1), max(round(height * self.scale), 1))

    def level(self, scaled: Pixels, paper: Sequence[float] = WHITE) -> Pixels:
        matrix, size = rotation(-self.skew, *self._sizes[1])
        return _warped(scaled, matrix, size, paper) if self.skew else scaled

    def unlevel(self, level: Pixels) -> Pixels:
        matrix = np.linalg.inv(rotation(-self.skew, *self._sizes[1])[0])
        return _warped(level, matrix, self._sizes[1]) if self.skew else level

    @property
    def upright_to_level(self) -> Matrix:
        upright, scaled = self._sizes
        return rotation(-self.skew, *scaled)[0] @ scaling(scaled[0] / upright[0], scaled[1] / upright[1])

    @property
    def to_level(self) -> Matrix:
        """From the page as it arrived."""
        return self.upright_to_level @ rotation(90 * self.turns, *self.shape[::-1])[0]


def find_geometry(page: Pixels, engine: Rapid) -> tuple[Geometry, list[Strip]]:
    """With the lines, where they lie on the level page."""
    shape, area = (page.shape[0], page.shape[1]), page.shape[0] * page.shape[1]
    negative = is_negative(to_grey(page))
    seen, strips = _detect(~page if negative else page, engine)
    if not strips:
        return Geometry(shape, min((TEXTLESS_PIXELS / area) ** 0.5, 1)), []
    lines, angle = _main_lines(strips)
    voters = sorted(lines, key=lambda strip: -strip.heights)[:VOTERS]
    angle = refined_angle(seen, voters, angle)
    angle += 180 * (bool(voters) and _is_upside_down(seen, voters, engine))
    em, turns = _em_of(lines or strips), round(-angle / 90)
    skew = round(angle + 90 * turns, 1)
    scale = 1 if KEPT_EMS[0] <= em <= KEPT_EMS[1] else TARGET_EM / em
    scale = min(scale, MAX_ENLARGEMENT, max(ORDINARY_PIXELS / area, 1) ** 0.5)
    geometry = Geometry(shape, scale, em, turns % 4, skew if abs(skew) >= LEAST_SKEW else 0, negative)
    return geometry, [_rightward(strip.moved(geometry.to_level), em * scale) for strip in strips]


def _detect(page: Pixels, engine: Rapid) -> tuple[Pixels, list[Strip]]:
    """The lines, if they can be believed, and the page in which they were found."""
    if not has_marks(page):
        return page, []
    first, most = ((pixels / page.shape[0] / page.shape[1]) ** 0.5 for pixels in DETECTED_PIXELS)
    scale, unread = min(first, 1), list[Strip]()
    for view, zoom in _views(page):
        if _is_legible(view, strips := engine.find_lines(view, scale * zoom), engine):
            if (em := _em_of(strips)) * scale < DETECTED_EMS[0] and most > scale:
                strips = engine.find_lines(view, min(DETECTED_EMS[1] / em, most)) or strips
            return view, strips
        unread = unread or [strip for strip in strips if strip.length > LINE_SHAPE * strip.height]
    # Several lines are text, in a script that the engine lacks. A picture can give a box or two.
    return page, unread if len(unread) >= 3 else []


def _views(page: Pixels) -> Iterator[tuple[Pixels, float]]:
    """Each with a zoom. The detector takes the dots of large dotted print for lines, and heavy speckle blinds it."""
    yield page, 1
    yield page, 0.5
    yield cv2.medianBlur(page, 5), 1


def _is_legible(page: Pixels, strips: list[Strip], engine: Rapid) -> bool:
    """Whether the longest strips hold about as many sure letters as they have room for, some way up."""
    sample = [strip.middle(SAMPLED_HEIGHTS) for strip in sorted(strips, key=lambda strip: -strip.heights)[:3]]
    room = sum(strip.heights for strip in sample)
    for way in (0, 180, -90) if strips else ():
        words = words_of(engine.skim(page, [strip.turned(way) for strip in sample]))
        if sure_letters(words) > room / 2:
            return True
    return False


def _main_lines(strips: list[Strip]) -> tuple[list[Strip], float]:
    """The lines that run the commonest way, all pointing alike, and their angle."""
    lines = [strip for strip in strips if strip.length > LINE_SHAPE * strip.height]
    if not lines:
        return [], 0
    angles, lengths = np.array([(strip.angle, strip.length) for strip in lines]).T

    def off(angle: float) -> np.ndarray:
        return (angles - angle + 90) % 180 - 90

    def support(angle: float) -> float:
        is_level, is_square = abs(angle) < SAME_DIRECTION, abs((angle + 45) % 90 - 45) < SAME_DIRECTION
        return float(lengths @ (abs(off(angle)) < SAME_DIRECTION)) * (
            LEVEL_ODDS if is_level else 1 if is_square else DIAGONAL_ODDS
        )

    mode = max(range(-45, 135, 3), key=support)
    chosen = abs(off(mode)) <= SAME_DIRECTION
    # A long line shows its angle far better than a short one.
    angle = mode + float(np.average(off(mode)[chosen], weights=lengths[chosen] ** 2))
    return [line.turned(180 * (abs(line.angle - angle) > 90)) for line, taken in zip(lines, chosen) if taken], angle


def _is_upside_down(page: Pixels, lines: list[Strip], engine: Rapid) -> bool:
    """Where the classifier's vote is close, lines are read both ways. Turning a page takes good evidence."""
    chances = [engine.upside_down(page, line) for line in lines[:FIRST_VOTERS]]
    if max(chances) > UPRIGHT:
        chances += [engine.upside_down(page, line) for line in lines[FIRST_VOTERS:]]
    chance = np.mean(chances)
    if chance < UPRIGHT or (chance > OVERTURNED and len(lines) > 4):
        return bool(chance > 0.5)
    as_is, turned = (
        sum(
            len(word.text)
            for line in lines[:3]
            for word in engine.read(page, line.turned(way))
            if word.confidence > SURE
        )
        for way in (0, 180)
    )
    return turned > 2 * as_is + 2 if as_is + turned > 2 else bool(chance > OVERTURNED)


def _em_of(strips: list[Strip]) -> float:
    """By the median letter, so that one huge box counts for little."""
    heights, lengths = np.array([(strip.height, strip.length) for strip in strips]).T
    return EM_PER_HEIGHT * float(np.quantile(heights, 0.5, weights=lengths / heights, method="inverted_cdf"))


def _rightward(strip: Strip, em: float) -> Strip:
    """A lone digit is taller than it is wide, but is no sideways line. And a dot, seen close, would look like one."""
    is_short = strip.length < max(2 * strip.height, 2 * em)
    ways = [strip.turned(way) for way in ((0, 90, 180, 270) if is_short else (0, 180))]
    strip = min(ways, key=lambda way: abs(way.angle))
    return replace(strip, height=max(strip.height, em)) if is_short else strip


def _warped(page: Pixels, matrix: Matrix, size: tuple[int, int], paper: Sequence[float] = WHITE) -> Pixels:
    return cv2.warpAffine(page, matrix[:2], size, flags=cv2.INTER_CUBIC, borderValue=paper)


def at_working_scale(page: Pixels, engine: Rapid) -> tuple[Pixels, float]:
    """Dark on light, with its text in the range that the model knows, and the factor that brought it there."""
    geometry = find_geometry(page, engine)[0]
    return rescale(~page if geometry.negative else page, geometry.scale), geometry.scale
