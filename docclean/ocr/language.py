"""A page's language, found from a sample of its words, and how common a word is in it."""

import functools
import itertools
import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

import wordfreq

from docclean.ocr.language_names import AUTO, tesseract_name
from docclean.ocr.tesseract import installed_languages

LATIN = "en de fr es it pt nl pl cs sk sl sh da sv nb fi is hu ro tr ca id ms lt lv vi".split()  # wordfreq's
CODES = {tesseract_name(code): code for code in LATIN}
CJK = "jpn", "chi_sim", "chi_tra", "jpn_vert", "chi_sim_vert", "chi_tra_vert"
# For each script that the second engine lacks, as Tesseract's detection names it: its languages, the commonest first.
SCRIPTS = {
    "Cyrillic": "rus ukr bul srp bel mkd kaz",
    "Greek": "ell grc",
    "Arabic": "ara fas urd",
    "Hebrew": "heb yid",
    "Devanagari": "hin mar nep san",
    "Bengali": "ben asm",
    "Tamil": "tam",
    "Telugu": "tel",
    "Kannada": "kan",
    "Malayalam": "mal",
    "Thai": "tha",
    "Korean": "kor",
    "Hangul": "kor",
}
# Latin-script languages that Tesseract has and wordfreq lacks.
OTHER_LATIN = "afr sqi eus bos cym epo est fao fil gla gle glg lat ltz mlt oci swa yor frk frm enm deu_latf".split()
RAREST_TELLING = 4.0  # on the Zipf scale, where 3 is once in a million words
LETTERS_PER_IDEOGRAPH, LEAST_LETTERS = 3, 9  # less text than the second is scraps of a picture
KANA_SHARE = 0.1  # Japanese has more for each ideograph, and Chinese only what is misread
UNTELLING = 2.5  # what a rarer word counts as
HEAD_START = 7.0  # for the first candidate, in Zipf: two or three common words


@dataclass(frozen=True)
class Language:
    name: str = "eng"
    """As Tesseract has it."""
    reads_as: str = "eng"
    """What Tesseract is asked for."""
    missing: str = ""
    """Data that Tesseract would read the page better with."""

    @property
    def is_latin(self) -> bool:
        return self.name in CODES or self.name in OTHER_LATIN

    @property
    def is_cjk(self) -> bool:
        return self.name in CJK

    @property
    def is_for_tesseract_alone(self) -> bool:
        """Tesseract has its script, and the second engine and the chooser know nothing of it."""
        return not (self.is_latin or self.is_cjk or self.missing)

    def zipf(self, word: str) -> float:
        """English counts on any page, since it turns up on so many."""
        found = (_frequencies(code).get(word.casefold(), 0) for code in {"en", CODES.get(self.name, "en")})
        return math.log10(max(*found, 1e-9)) + 9


@functools.cache
def _frequencies(code: str) -> dict[str, float]:
    return wordfreq.get_frequency_dict(code)


@functools.cache
def _common_words(code: str) -> dict[str, float]:
    bands = wordfreq.read_cBpack(wordfreq.available_languages("small")[code])  # each a hundredth of a step rarer
    common = itertools.islice(enumerate(bands), round(100 * (9 - RAREST_TELLING)))
    return {word: 9 - rank / 100 for rank, band in common for word in band}


def identify(text: str, asked: str = AUTO) -> Language:
    """Among the languages `asked` for, if any. `text` is the second engine's, so it is in no other script."""
    names, is_free = list(CODES) if asked == AUTO else asked.split("+"), asked == AUTO
    scripts = Counter(unicodedata.name(letter, "").partition(" ")[0] for letter in text if letter.isalpha())
    kana = scripts["HIRAGANA"] + scripts["KATAKANA"]
    if LETTERS_PER_IDEOGRAPH * (kana + scripts["CJK"]) > max(scripts["LATIN"], LEAST_LETTERS):
        wanted = ["jpn"] if kana > KANA_SHARE * scripts["CJK"] else ["chi_sim", "chi_tra"]
        return _installed(wanted) if is_free else Language(next((n for n in names if n in CJK), names[0]), asked)
    known = sorted((name for name in names if name in CODES), key=lambda name: name != "eng")
    if not known:
        return Language(names[0], asked)
    words = set(re.findall(r"[^\W\d_]{2,}", text.casefold()))

    def fit(name: str) -> float:
        common = _common_words(CODES[name])
        return sum(common.get(word, UNTELLING) - UNTELLING for word in words) + HEAD_START * (name == known[0])

    best = max(known, key=fit) if len(known) > 1 else known[0]
    # Each further language in the same script would only add wrong guesses.
    return _installed([best]) if is_free else Language(best, "+".join([best, *(n for n in names if n not in known)]))


def of_script(script: str) -> Language | None:
    return _installed(SCRIPTS[script].split()) if script in SCRIPTS else None


def _installed(names: list[str]) -> Language:
    """Without any of them, the page is read as English."""
    installed = [name for name in installed_languages()[1] if name != "osd"]
    if present := [name for name in names if name in installed]:
        return Language(present[0], "+".join(present[:2]))
    return Language(names[0], "eng" if "eng" in installed else installed[0], names[0])
