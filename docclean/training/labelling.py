"""Giving words to the lines of real scans: from a transcription, or where our own reading is sure."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

import cv2
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from docclean.errors import SetupError
from docclean.imaging.pixels import Pixels
from docclean.text import SURE, Line, Reading, Word, box_of, joined, overlap
from docclean.text_files import read_text
from docclean.training.material import LINE_SHAPE, RealLine

Labels = list[Word | None]
"""The words of one line, with None for each that is unknown."""
MARGIN = 16
UNKNOWN = "\ufffd"


def read_transcription(path: Path) -> list[Word]:
    """Rows of left, top, right, bottom and text, under a header."""
    rows = csv.DictReader(io.StringIO(read_text(path), None), delimiter="\t", quoting=csv.QUOTE_NONE)
    try:
        return [
            Word(
                " ".join(row["text"].split()),
                (float(row["left"]), float(row["top"]), float(row["right"]), float(row["bottom"])),
            )
            for row in rows
        ]
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        raise SetupError(
            f"Line {rows.line_num} of {path} cannot be read.", "It needs the columns left, top, right, bottom and text."
        ) from error


def lines_in(reading: Reading, truth: str) -> list[Word]:
    """A transcription made from a page's plain truth: for each line that was read, the stretch most like it."""
    truth, found = f" {' '.join(truth.split())} ", []
    for line in map(joined, reading):
        match = fuzz.partial_ratio_alignment(line.text, truth, score_cutoff=70)
        if match and len(line.text) > 12:  # a shorter line would match anywhere
            start, stop = truth.rfind(" ", 0, match.dest_start + 2), truth.find(" ", match.dest_end - 2)
            found.append(Word(truth[start:stop].strip(), line.box))
    return found


def transcribed(reading: Reading, transcription: list[Word]) -> Iterator[Labels]:
    """Tesseract's boxes are tight, so they say where the words are; the transcription says what they are."""
    caseless = not any(character.islower() for line in transcription for character in line.text)
    for truth in transcription:
        inside = max(([word for word in line if overlap(word, truth) > 0.6] for line in reading), key=len, default=[])
        if inside and truth.text:
            yield list(_aligned(inside, truth.text, caseless))


def _aligned(words: list[Word], truth: str, caseless: bool) -> Iterator[Word | None]:
    read = " ".join(word.text for word in words)
    folded = "".join(character.upper()[0] for character in read) if caseless else read
    spaces = [
        (read.count(" ", 0, block.a + offset) + 1, block.b + offset)
        for block in Levenshtein.opcodes(folded, truth).as_matching_blocks()
        for offset in range(block.size)
        if read[block.a + offset] == " "
    ]
    cuts = [(0, -1), *spaces, (len(words), len(truth))]
    for (first, start), (last, stop) in zip(cuts, cuts[1:]):
        seen, text = joined(words[first:last]), truth[start + 1 : stop]
        letters, true_letters = (part.upper().replace(" ", "") for part in (seen.text, text))
        # A different length hints at a box that holds more or less than the words.
        fits = abs(len(letters) - len(true_letters)) <= len(true_letters) // 6
        alike = Levenshtein.distance(letters, true_letters) <= max(len(true_letters) / 2, 1)
        yield Word(_cased_like(text, seen.text) if caseless else text, seen.box) if fits and alike else None


def _cased_like(upper: str, seen: str) -> str:
    telling = [character for character in seen[1:] if character.isalpha() and character not in "cosuvwxzlI"]
    if not any(map(str.islower, seen)) or sum(map(str.isupper, telling)) > len(telling) / 2:
        return upper
    return upper.title() if next(filter(str.isalpha, seen)).isupper() else upper.lower()


def sure_part(line: Line) -> Word:
    """A line as its own transcription. Doubtful words become a sign that no alphabet has, so none is learned."""
    return joined([word if word.confidence >= SURE else Word(UNKNOWN * len(word.text), word.box) for word in line])


def cut_lines(pixels: Pixels, labels: Labels) -> Iterator[RealLine]:
    """Runs of known words, as long as fit in a patch."""
    height, width = LINE_SHAPE
    runs: list[list[Word]] = [[]]
    for word in labels:
        if word is None or UNKNOWN in word.text:
            runs.append([])
        elif runs[-1] and word.box[2] - runs[-1][0].box[0] > width - 3 * MARGIN:
            runs.append([word])
        else:
            runs[-1].append(word)
    for run in filter(None, runs):
        left, top, right, bottom = box_of(run)
        phrase = joined(run).text
        if len(phrase) > 1 and right - left <= width - 3 * MARGIN and 14 <= bottom - top <= 58:
            x, y = round(left) - MARGIN, round((top + bottom - height) / 2)
            patch = cv2.getRectSubPix(pixels, (width, height), (x + (width - 1) / 2, y + (height - 1) / 2))
            yield RealLine(patch, Word(phrase, (left - x, top - y, right - x, bottom - y)))
