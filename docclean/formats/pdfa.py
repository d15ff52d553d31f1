"""PDF/A, through pikepdf: a PDF claims a level only if we made all of it, it came with the claim, or it passes."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import pikepdf
from pikepdf import Array, Name, pdfa

from docclean.formats.pdf_file import path_of

NOT_PDFA = "It is not PDF/A"
OUR_MARK = "DoccleanSearchable"  # a key of the catalogue, by which we know our own PDFs
OTHER_LEVEL = "pdfaid:conformance is"  # the checker knows only level B
CMYK_TO_RGB = b"{ 1 exch sub 4 1 roll" + b" 1 exch sub 3 index mul 3 1 roll" * 3 + b" 4 3 roll pop }"
DISPENSABLE = {"/OpenAction", "/Thumb", "/Trans", "/Info"}  # keys that the checker cannot judge, and no content needs
MOST_REASONS = 3


def declare_ours(path: Path, language: str) -> None:
    """PDF/A-2u, for a PDF that we made from images."""
    with _opened(path) as pdf:
        for page in pdf.pages:
            if any(
                image.get("/ColorSpace") == Name.DeviceCMYK for image in page.Resources.get("/XObject", {}).values()
            ):
                page.Resources.ColorSpace = {"/DefaultCMYK": _plain_inks(pdf)}
        pdfa.prepare(pdf, "2b")
        _describe(pdf, "U", language)
        _save(pdf, path)


def convert(path: Path, language: str, password: str = "") -> list[str]:
    """To PDF/A-2b. Returns what the user should know: what had to go, or what prevents it."""
    with _opened(path, password) as pdf:
        if pdf.is_encrypted:
            return [f"{NOT_PDFA}, which forbids encryption. Save a copy without it, such as with `qpdf --decrypt`."]
        for holder in (pdf.Root, *(page.obj for page in pdf.pages)):
            for key in DISPENSABLE & holder.keys():
                del holder[key]
        changes = pdfa.prepare(pdf, "2b")
        if reasons := _reasons(_check(pdf, "2b").findings):
            return [f"{NOT_PDFA}. In the way: {reasons}."]
        _describe(pdf, "B", language)
        _save(pdf, path)
    return [f"For PDF/A: {sentence}." for level, sentence in changes.messages() if level != "debug"]


def drop_false_claim(path: Path, part: str) -> list[str]:
    """Of a PDF that came as PDF/A. Returns why, if the claim has to go."""
    if part not in "123":
        return []
    with _opened(path) as pdf:
        if not (reasons := _reasons(_check(pdf, f"{part}b").violations)):
            return []
        with pdf.open_metadata(set_pikepdf_as_editor=False, update_docinfo=False) as about:
            for name in ("pdfaid:part", "pdfaid:conformance"):
                about.pop(name, None)
        with path.open("wb") as file:
            pdf.save(file, encryption=pdf.is_encrypted)
    return [f"The input claims PDF/A-{part} without meeting it, so the claim is left out: {reasons}."]


def _check(pdf: pikepdf.Pdf, flavour: str) -> pdfa.Report:
    """Without our mark: the checker looks no further into a dictionary that has a key it does not know."""
    del pdf.Root[f"/{OUR_MARK}"]
    report = pdfa.check(pdf, flavour)
    pdf.Root[f"/{OUR_MARK}"] = True
    return report


def _reasons(findings: Iterable[pdfa.Finding]) -> str:
    messages = dict.fromkeys(finding.message[:120] for finding in findings if OTHER_LEVEL not in finding.message)
    return "; ".join(list(messages)[:MOST_REASONS])


def _describe(pdf: pikepdf.Pdf, level: str, language: str) -> None:
    if language and "/Lang" not in pdf.Root:
        pdf.Root.Lang = language
    pdf.docinfo.Producer = producer = f"docclean {version('docclean')}"
    with pdf.open_metadata(set_pikepdf_as_editor=False, update_docinfo=False) as about:
        about["pdfaid:conformance"], about["pdf:Producer"] = level, producer


def _plain_inks(pdf: pikepdf.Pdf) -> Array:
    """PDF/A wants CMYK defined. This is the meaning that Pillow gives it."""
    mixing = pdf.make_stream(CMYK_TO_RGB, FunctionType=4, Domain=[0, 1] * 4, Range=[0, 1] * 3)
    return Array([Name.DeviceN, [Name.Cyan, Name.Magenta, Name.Yellow, Name.Black], Name.DeviceRGB, mixing])


@contextmanager
def _opened(path: Path, password: str = "") -> Iterator[pikepdf.Pdf]:
    """A copy, so that the file itself can be written over."""
    with tempfile.TemporaryFile(dir=path.parent) as copy:
        with path.open("rb") as file:
            shutil.copyfileobj(file, copy)
        copy.flush()
        with pikepdf.open(path_of(copy), password=password) as pdf:
            yield pdf


def _save(pdf: pikepdf.Pdf, path: Path) -> None:
    with path.open("wb") as file:
        pdf.save(file, **pdfa.resolve_save_kwargs("2b", object_stream_mode=pikepdf.ObjectStreamMode.generate))
