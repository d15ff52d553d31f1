"""Clean patches at the model's scale: text of many sorts, with the rules, pictures and marks that lie among it."""

import math
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np
from PIL import Image, ImageDraw

from docclean.imaging.geometry import Box
from docclean.imaging.pixels import Pixels
from docclean.text import Word, joined
from docclean.training import supplies, wording
from docclean.training.dictionary import dictionary

Colour = tuple[int, int, int]
PALE_INKS = [(150, 150, 150), (180, 180, 180), (240, 160, 60), (130, 170, 220), (220, 40, 40), (110, 80, 170)]
HIGHLIGHTERS = [(255, 240, 60), (255, 110, 190), (90, 235, 100), (255, 165, 50), (80, 180, 250), (190, 190, 190)]
PENCILS = [(225, 50, 50), (235, 80, 50), (230, 70, 110), (50, 90, 210), (130, 70, 190), (40, 150, 90)]
STAMP_WORDS = ["PAID", "RECEIVED", "APPROVED", "FILED", "VOID", "COPY", "SENT", "URGENT", "ENTERED", "CHECKED"]


@dataclass(frozen=True)
class CleanPatch:
    page: Pixels
    lettering: Pixels | None = None
    """The text alone, where it is known."""
    phrases: tuple[Word, ...] = ()
    """For each line, its whole words as one."""
    plain: bool = False
    """Black on white only, so that thresholding and hard fading lose nothing but ink."""
    scraps: tuple[Word, ...] = ()
    """Marks that are no text, as empty words."""


def typeset(random: Random, height: int, width: int) -> CleanPatch:
    sheet = _Sheet(random, height, width, plain=random.random() < 0.68)
    if random.random() < 0.04:
        sheet.filing_number()
    while sheet.y < height:
        figures = [sheet.text, sheet.signature, sheet.ornament, sheet.bars, sheet.photograph]
        random.choices(figures, [90, 7, 6, 3, 0 if sheet.plain else 25])[0]()
        sheet.y += random.choice([4, 10, 20, 40, random.randint(40, 160)])
    if random.random() < (0.01 if sheet.plain else 0.25):
        sheet.stamp()
    if not sheet.plain and random.random() < 0.55:
        sheet.pencil()
    return sheet.finish()


class _Sheet:
    def __init__(self, random: Random, height: int, width: int, plain: bool) -> None:
        self.random, self.height, self.plain = random, height, plain
        # Drawing on a wider or narrower sheet and resizing it condenses or stretches every face.
        self.final_width = width
        self.width = width if random.random() < 0.7 else round(width * random.uniform(0.85, 1.6))
        self.page = Image.new("RGB", (self.width, height), "white")
        self.lettering = Image.new("L", self.page.size, 255)
        self.draw, self.draw_lettering = ImageDraw.Draw(self.page), ImageDraw.Draw(self.lettering)
        self.y = random.randint(-30, 50)
        self.phrases: list[Word] = []
        self.scraps: list[Box] = []
        self.stamped = False
        self.right = self.width
        """Where lines of text end."""

    def ink(self) -> Colour:
        if self.plain or self.random.random() < 0.6:
            return 0, 0, 0
        red, green, blue = (self.random.randint(0, self.random.choice([70, 210])) for _ in range(3))
        return self.random.choice([(red, green, blue), (red // 2,) * 3, self.random.choice(PALE_INKS)])

    def text(self) -> None:
        random, ink = self.random, self.ink()
        families = [supplies.COMMON, supplies.TYPEWRITER, supplies.TILL, supplies.PRINT, supplies.JAPANESE]
        family = random.choices(families, [36, 24, 16, 20, 4])[0]
        low, high = random.choices([(30, 50), (19, 30), (50, 80), (80, 110), (110, 200)], [74, 15, 8, 2, 1])[0]
        path, size = random.choice(family), random.randint(low, high)
        if size > 140 and min(ink) > 70:
            ink = (0, 0, 0)  # type that is both huge and pale is a watermark
        face, leading = supplies.font(path, size), round(size * random.choice([1.05, 1.15, 1.2, 1.3, 1.5, 2]))
        lines = random.randint(1, 5) if size < 70 else 1
        left = random.choice([-random.randint(0, 60), random.randint(4, 40), random.randint(4, 120)])
        frame = (left - random.randint(6, 40), self.y - 6, self.width + 20, self.y + leading * lines + 10)
        if random.random() < (0.02 if self.plain else 0.08):
            self.draw.rectangle(frame, fill=ink)
            ink = (255, 255, 255)
        elif not self.plain and max(ink) < 120 and random.random() < 0.3:
            stroke = random.randint(-60, self.width // 2), self.y, random.randint(self.width // 2, 2 * self.width)
            self.draw.rounded_rectangle(
                (*stroke, self.y + leading * random.randint(1, lines)), 6, random.choice(HIGHLIGHTERS)
            )
        elif not self.plain and max(ink) < 160 and random.random() < 0.3:
            tint = [random.randint(185, 250) for _ in range(3)]
            self.draw.rectangle(frame, fill=random.choice([tuple(tint), (tint[0],) * 3]))
        rule = random.randint(1, 5)
        if random.random() < 0.1:
            self.draw.rectangle(frame, outline=ink, width=rule)
        if random.random() < 0.1:
            column, dash = random.randint(0, self.width), random.choice([1000, 1000, random.randint(10, 40)])
            for y in range(frame[1] - 20, frame[3] + 20, dash + random.randint(4, 16)):
                self.draw.line((column, y, column, min(y + dash, frame[3] + 20)), fill=ink, width=rule)
        figures = random.choice([0.05, 0.05, 0.2, 0.7] if family is not supplies.TILL else [0.3, 0.6])
        stream = wording.words(random, figures)
        upper = random.random() < (0.55 if family is supplies.TILL or size < 30 else 0.25)
        boxes = random.choice([0] * 9 + [0.5])
        tracking = random.choice([0, 0, 0, 0, 0, -0.03, 0.05, 0.1]) * size
        wobble = random.uniform(0, 0.025) * size * (family is supplies.TYPEWRITER)
        space = face.getlength(" ") * random.uniform(0.9, 1.4) + tracking
        underlined, ruled = random.choice([0] * 7 + [0.4, 1]), random.random() < 0.12
        drop = random.uniform(0, 0.25) * size
        for _ in range(lines):
            if self.y > self.height:
                break
            x, baseline, whole = float(left), self.y + size * 0.85, []
            while x < self.right:
                if random.random() < boxes:
                    side = size * random.uniform(0.6, 1.1)
                    self.draw.rectangle((x, baseline + 3 - side, x + side, baseline + 3), None, ink, min(rule, 3))
                    self.scraps.append((x, baseline + 3 - side, x + side, baseline + 3))
                    x += side + random.uniform(0.1, 0.6) * size
                word, start, leader = next(stream), x, random.random() < 0.015
                if leader:
                    word = random.choice([".", ". ", "_", "-", "=", "*"]) * random.randint(6, 20)
                elif family is supplies.JAPANESE:
                    word = "".join(random.choices(supplies.ideographs(path), k=8))
                word = word.upper() if upper else word
                word = "".join(filter(supplies.characters(path).__contains__, word)) or "-"
                if self.right < self.width and x + face.getlength(word) > self.right:
                    break
                for piece in word if tracking or wobble else [word]:
                    spot = x + random.gauss(0, wobble), baseline + random.gauss(0, wobble)
                    self.draw.text(spot, piece, ink, face, "ls")
                    if not leader:
                        self.draw_lettering.text(spot, piece, 0, face, "ls")
                    x += face.getlength(piece) + tracking
                _, top, _, bottom = face.getbbox(word, anchor="ls")
                if start > 0 and x < self.width and not leader:
                    whole.append(Word(word, (start, baseline + top, x, baseline + bottom)))
                if random.random() < underlined:
                    self.draw.line((start, baseline + drop, x + space, baseline + drop), fill=ink, width=rule)
                x += space * (random.uniform(1, 5) if random.random() < figures / 2 else 1)
            if whole and size <= 64:
                self.phrases.append(joined(whole))
            self.y += leading
            if ruled:
                self.draw.line((left, self.y + 4, self.width, self.y + 4), fill=ink, width=rule)
                self.y += 10

    def signature(self) -> None:
        random, ink = self.random, self.ink()
        self.y -= random.choice([0, random.randint(0, 50)])  # pens stray over the line above
        self.scraps.append((40, self.y + 45, 340, self.y + random.randint(80, 110)))
        if random.random() < 0.5:
            face = supplies.font(random.choice(supplies.HANDWRITING), random.randrange(50, 130, 8))
            name = " ".join(random.choices(dictionary(), k=2)).title()
            self.draw.text((random.randint(-60, 100), self.y), name, ink, face, stroke_width=random.randint(0, 1))
        else:
            x, loops, waves = random.randint(-50, 150), random.uniform(10, 60), random.uniform(5, 70)
            along = [step / 200 for step in range(200)]
            points = [(x + 400 * t + 30 * math.sin(t * loops), self.y + 55 + 50 * math.sin(t * waves)) for t in along]
            self.draw.line(points, ink, random.randint(2, 5), "curve")
        self.y += 130

    def ornament(self) -> None:
        """Rows of one sign, as typewriters, tills and fax machines rule a page."""
        random, ink, size = self.random, self.ink(), self.random.randint(26, 60)
        face = supplies.font(random.choice(supplies.COMMON + supplies.TYPEWRITER + supplies.TILL), size)
        sign, bold = random.choice("******==--_.~#+"), random.randint(0, 1)
        step = face.getlength(sign) * random.choice([1, 1, random.uniform(0.8, 2)])
        for _ in range(random.choice([1, 1, 2])):
            for x in np.arange(random.randint(-40, 120), self.right, step).tolist():
                self.draw.text((x, self.y), sign, ink, face, stroke_width=bold)
            _, top, _, bottom = face.getbbox(sign)
            self.scraps.append((120, self.y + top, self.width - 20, self.y + bottom))
            self.y += size

    def filing_number(self) -> None:
        """Up or down the right margin."""
        random, size = self.random, self.random.randint(36, 70)
        face, mask = supplies.font(random.choice(supplies.PRINT), size), Image.new("L", (self.height, size + 10))
        digits = str(random.randrange(10**9, 10**10))
        ImageDraw.Draw(mask).text((random.randint(-40, 40), size), digits, 255, face, "ls", stroke_width=size // 55)
        self.right -= size + random.randint(20, 120)
        for image in (self.page, self.lettering):
            image.paste("black", (self.right + 10, 0), mask.rotate(90 if size % 2 else -90, expand=True))

    def bars(self) -> None:
        """A redaction, a punched hole or a bar code."""
        random, ink = self.random, self.ink()
        x, tall = random.randint(-100, self.width - 50), random.randint(40, 150)
        if random.random() < 0.6:
            shape = random.choice([self.draw.rectangle, self.draw.ellipse])
            shape((x, self.y, x + random.choice([tall, random.randint(60, 600)]), self.y + tall), ink)
        else:
            for bar in range(x, x + 500, 13):
                self.draw.rectangle((bar, self.y, bar + random.choice([2, 3, 6, 9]), self.y + tall), ink)
        self.y += tall + 10

    def photograph(self) -> None:
        random = self.random
        photo, zoom = random.choice(supplies.photographs()), random.uniform(0.6, 2.5)
        photo = photo.resize((round(photo.width * zoom), round(photo.height * zoom)), Image.Resampling.BILINEAR)
        photo = Image.merge("RGB", random.choices(photo.split(), k=3)) if random.random() < 0.5 else photo
        top = self.y if self.phrases else self.y - random.randint(0, photo.height * 3 // 4)
        self.page.paste(photo, (random.randint(min(self.width - photo.width, 0), 80), top))
        self.lettering.paste(255, (0, max(top, 0), self.width, self.height))
        self.y = top + photo.height

    def pencil(self) -> None:
        """A reader's underlines and ticks. They are as pale as show-through, but coloured, and they stay."""
        random, mask = self.random, Image.new("L", self.page.size)
        heights = [phrase.box[3] + random.uniform(-3, 10) for phrase in self.phrases] or [random.randrange(self.height)]
        for y in random.sample(heights, random.randint(1, len(heights))):
            x, slope = random.randint(-100, self.width // 2), random.gauss(0, random.choice([0.02, 0.02, 0.6]))
            steps = range(0, random.randint(120, 2 * self.width), 30)
            points = [(x + step, y + slope * step + random.gauss(0, 0.8)) for step in steps]
            ImageDraw.Draw(mask).line(points, 255, random.randint(2, 7), "curve")
        grain = np.random.default_rng(random.getrandbits(32)).normal(1, random.uniform(0, 0.7), mask.size[::-1])
        cover = cv2.GaussianBlur(np.asarray(mask) / 255 * grain, (0, 0), 0.9).clip(0, 1)[..., None]
        absorbed = (1 - np.array(random.choice(PENCILS)) / 255) * random.uniform(0.25, 0.9)
        self.page = Image.fromarray((np.asarray(self.page) * (1 - cover * absorbed)).round().astype(np.uint8))

    def stamp(self) -> None:
        """Unlike a watermark, a stamp is nearly opaque, framed, and multiplies with what lies under it."""
        random = self.random
        face = supplies.font(random.choice(supplies.PRINT), random.randrange(44, 130, 6))
        word = random.choice([*STAMP_WORDS, random.choice(dictionary()).upper()])
        margin, (_, _, right, bottom) = random.randint(14, 36), face.getbbox(word)
        mask = Image.new("L", (int(right) + 2 * margin, int(bottom) + 2 * margin))
        ImageDraw.Draw(mask).text((margin, margin * 0.7), word, 255, face, stroke_width=random.randint(0, 2))
        outline = (0, 0, mask.width - 1, mask.height - 1)
        frame = random.choice([0, 3, 5, 7, 10])
        ImageDraw.Draw(mask).rounded_rectangle(outline, random.choice([0, 15, 200]), outline=255, width=frame)
        mask = mask.rotate(random.gauss(0, 15), Image.Resampling.BILINEAR, expand=True)
        placed = Image.new("L", self.page.size)
        x, y = random.randint(0, self.width), random.randint(0, self.height)
        placed.paste(mask, (x - mask.width // 2, y - mask.height // 2))
        colour = random.choice([(200, 20, 30), (255, 0, 0), (20, 40, 170), (0, 0, 255), (100, 30, 140), (10, 110, 50)])
        cover = np.asarray(placed)[..., None] / 255 * (1 if self.plain else random.uniform(0.75, 1))
        absorbed = 1 - np.array((0, 0, 0) if self.plain else colour) / 255
        self.page = Image.fromarray((np.asarray(self.page) * (1 - cover * absorbed)).round().astype(np.uint8))
        self.phrases.clear()
        self.scraps.clear()
        self.stamped = True

    def finish(self) -> CleanPatch:
        squeeze = self.final_width / self.width
        tilt = self.random.gauss(0, 0.8) if self.random.random() < 0.5 else 0
        matrix = cv2.getRotationMatrix2D((self.final_width / 2, self.height / 2), tilt, 1)

        def settle(image: Image.Image) -> Pixels:
            pixels = np.asarray(image.resize((self.final_width, self.height), Image.Resampling.BICUBIC))
            return cv2.warpAffine(pixels, matrix, (self.final_width, self.height), borderMode=cv2.BORDER_REPLICATE)

        def whole(words: list[Word]) -> tuple[Word, ...]:
            return tuple(
                Word(word.text, (left * squeeze, top, right * squeeze, bottom))
                for word in words
                for left, top, right, bottom in [word.box]
                if min(left, top) >= 0 and bottom <= self.height and right <= self.width
            )

        scraps = whole([Word("", box) for box in self.scraps])
        # Nothing is taught about a stamp's lettering: whether it should be read depends on what it covers.
        lettering = None if self.stamped else settle(self.lettering)
        return CleanPatch(settle(self.page), lettering, whole(self.phrases), self.plain, scraps)
