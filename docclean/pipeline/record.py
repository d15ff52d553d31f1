"""What is known about a page once it has been read."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass
class Facts:
    kind: Literal["scan", "mixed", "digital", "blank", "unread", "failed"]
    """Mixed: live text, with pictures or curves that were read too. Unread: marks, but no legible word."""
    words: int = 0
    confidence: float | None = None
    """The share of the delivered words that is expected to be right, in percent. The next two are Tesseract's own."""
    raw_confidence: float | None = None
    cleaned_confidence: float | None = None
    unsure: float = 0
    """The share of the delivered words that are doubtful."""
    turned: int = 0
    """Degrees clockwise."""
    skew: float = 0
    damage: dict[str, float] = field(default_factory=dict)
    ink_removed: float | None = 0
    """None where the page was not restored."""
    language: str = ""
    """As Tesseract names it."""
    missing_language: str = ""
    """Data that Tesseract lacks, and would have read the page better with."""
    flags: list[str] = field(default_factory=list)
    """What went wrong. A page with any is a failure."""
    remedy: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    """By stage."""

    def steps(self) -> str:
        """For a log, so without any of its text."""
        found = [self.kind, self.language, f"turned {self.turned}°", f"skew {self.skew:g}°", f"{self.words} words"]
        stages = ", ".join(f"{stage} {seconds:.2f} s" for stage, seconds in self.seconds.items())
        return " ".join([f"{', '.join(filter(None, found))}.", f"Steps: {stages or 'none'}.", *self.flags])


@dataclass(frozen=True)
class Texts:
    raw: str | None
    """None where the raw page was not read."""
    cleaned: str | None
    """None where only stretches of it were."""
    delivered: str


@dataclass(frozen=True)
class PageRecord:
    number: int
    """From 1."""
    facts: Facts
    texts: Texts
    layout: bytes
    """A packed PageLayout."""
