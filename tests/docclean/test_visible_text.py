"""A PDF's text is what a viewer shows, and its searchable copy looks the same."""

import numpy as np
import pymupdf
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

from docclean.formats.document import open_document, read_page
from docclean.formats.layout import PageLayout
from docclean.formats.pdf_content import render
from docclean.formats.searchable import write_searchable
from docclean.text import Word, text_of
from tests.helpers import encoded

ABOVE, UNDER, REPLACEMENT = "plainly-visible", "maybe.covered", "written_over"


def build(
    mode=0, ink=1, cover="none", blend="Normal", opacity=1, shade=255, over=False, unit=1, rotation=0, form=False
):
    """Returns a function of whether the text that may be covered is there at all."""

    def made(with_text=True):
        pdf = pymupdf.open()
        sheet = pdf.new_page(width=200, height=100)
        sheet.insert_text((20, 25), ABOVE)
        image = sheet.insert_image((0, 0, 1, 1), stream=encoded(Image.new("L", (8, 8), shade)))
        states = f"<</Ink<</ca {ink}/CA {ink}>>/Cover<</BM/{blend}/ca {opacity}>>>>"
        pdf.xref_set_key(int(pdf.xref_get_key(sheet.xref, "Resources")[1].split()[0]), "ExtGState", states)
        name = next(entry[7] for entry in sheet.get_images() if entry[0] == image)
        covers = {"picture": f"190 0 0 45 5 10 cm /{name} Do", "shape": f"{shade / 255} g 5 10 190 45 re f"}
        text = f"q /Ink gs BT /helv 14 Tf {mode} Tr 20 30 Td ({UNDER}) Tj ET Q" * with_text
        later = f"BT .5 0 0 rg /helv 14 Tf 20 30 Td ({REPLACEMENT}) Tj ET" * over
        first = sheet.get_contents()[0]
        pdf.update_stream(
            first, pdf.xref_stream(first) + f"{text} q /Cover gs {covers.get(cover, '')} Q {later}".encode()
        )
        if form:
            inner, pdf = pdf, pymupdf.open()
            sheet = pdf.new_page(width=200, height=100)
            sheet.show_pdf_page(sheet.rect + (10, 5, 0, 0), inner)
        if cover == "annotation":
            box = sheet.add_rect_annot((5, 45, 199, 95))
            box.set_colors(stroke=[shade / 255], fill=[shade / 255])
            box.update(blend_mode=blend, opacity=opacity)
        pdf.xref_set_key(sheet.xref, "UserUnit", str(unit))
        pdf.xref_set_key(sheet.xref, "Rotate", str(rotation))
        return pymupdf.open(stream=pdf.tobytes())

    return made


def difference(one, other):
    return np.abs(render(one[0], 2).astype(int) - render(other[0], 2)).max()


@settings(max_examples=120)
@given(
    st.builds(
        build,
        st.sampled_from([0, 0, 0, 1, 2, 3, 4, 7]),
        st.sampled_from([1, 1, 0.6, 0]),
        st.sampled_from(["none", "picture", "shape", "annotation"]),
        st.sampled_from(["Normal", "Normal", "Multiply", "Darken", "Screen", "Difference"]),
        st.sampled_from([1, 1, 0.5, 0]),
        st.sampled_from([0, 200, 255]),
        st.booleans(),
        st.sampled_from([1, 3]),
        st.sampled_from([0, 90, 180, 270]),
        st.booleans(),
    )
)
@example(build(cover="picture", blend="Multiply"))
@example(build(cover="shape", over=True))
@example(build(cover="annotation", shade=0, unit=3, rotation=180))
def test_the_text_is_what_shows_and_the_copy_looks_the_same(tmp_path_factory, made):
    folder, pdf = tmp_path_factory.mktemp("pdf"), made()
    shows = difference(pdf, made(with_text=False)) > 0
    pdf.save(folder / "in.pdf")
    with open_document(folder / "in.pdf") as document:
        page = read_page(document, 1)
    words = text_of(page.own).split()
    assert ABOVE in words and (UNDER in words) == shows and set(words) <= {ABOVE, UNDER, REPLACEMENT}
    layout = PageLayout(
        page.size, (1, 1), page.own, [[Word("read", (5, 5, 30, 12))]], has_hidden_text=page.has_hidden_text
    )
    with open_document(folder / "in.pdf") as document:
        write_searchable(document, [(layout, None)], folder / "out.pdf")
    copy = pymupdf.open(folder / "out.pdf")
    assert difference(pdf, copy) <= 1
    assert sorted(set(copy[0].get_text().split())) == sorted([*words, "read"])


@pytest.mark.parametrize("covered", [False, True])
def test_a_form_value_is_text_unless_it_is_covered(tmp_path, covered):
    pdf = pymupdf.open()
    sheet = pdf.new_page(width=200, height=100)
    sheet.add_freetext_annot((20, 20, 150, 40), "Okafor")
    if covered:
        box = sheet.add_rect_annot((10, 10, 160, 50))
        box.set_colors(stroke=[0], fill=[0])
        box.update()
    pdf.save(tmp_path / "a.pdf")
    with open_document(tmp_path / "a.pdf") as document:
        assert text_of(read_page(document, 1).own) == ("" if covered else "Okafor\n")
