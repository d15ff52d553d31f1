"""Documents that could lose or leak something. One batch reads them all."""

import io
import os

import numpy as np
import pillow_heif
import pymupdf
import pytest
from PIL import Image, ImageDraw

from docclean.batch.output import Output
from docclean.formats.pdf_content import render
from docclean.imaging.pixels import from_pillow
from docclean.training import supplies
from tests.helpers import TEXT, encoded, page, process, scan_pdf

PAGE = page()
pillow_heif.register_heif_opener()
SHEETS = [page(f"Sheet {word} of the lease", (600, 130)) for word in ("one", "two", "three")]
LIVE = "The harbour committee met on Tuesday to review the repairs."
SECRET = b"home of the photographer"
LATIN_1 = os.fsdecode(b"r\xe9sum\xe9.pdf")


def covered():
    pdf = scan_pdf(PAGE)
    box = pdf[0].add_rect_annot((0, 26, 192, 37))
    box.set_colors(stroke=[0], fill=[0])
    box.update()
    return pdf.tobytes()


def live(**catalogue):
    pdf = pymupdf.open()
    pdf.new_page(width=360, height=60).insert_text((20, 30), LIVE)
    for key, value in catalogue.items():
        pdf.xref_set_key(pdf.pdf_catalog(), key, value)
    return pdf


def shifted_font(first=b"0021"):
    pdf = live()
    mapping = pdf.get_new_xref()
    pdf.update_object(mapping, "<<>>")
    ranges = b"1 begincodespacerange <00> <ff> endcodespacerange 1 beginbfrange <20> <7d> <%b> endbfrange"
    pdf.update_stream(mapping, ranges % first)
    pdf.xref_set_key(pdf[0].get_fonts()[0][0], "ToUnicode", f"{mapping} 0 R")
    return pdf.tobytes()


def portfolio():
    pdf = live(Collection="<</View/D>>")
    pdf.embfile_add("scan.pdf", scan_pdf(PAGE).tobytes())
    pdf.embfile_add("sums.xlsx", b"PK")
    return pdf.tobytes()


def pdfa():
    pdf = scan_pdf(PAGE)
    pdf.set_xml_metadata('<rdf:Description pdfaid:part="1" pdfaid:conformance="B"/>')
    return pdf.tobytes()


def tagged():
    pdf = scan_pdf(PAGE)
    pdf[0].insert_text((10, 17), "The tenant", fontsize=9, render_mode=3)
    layer = pdf[0].get_contents()[-1]
    pdf.update_stream(layer, b"/P <</MCID 0>> BDC " + pdf.xref_stream(layer) + b" EMC")
    pdf.xref_set_key(pdf[0].xref, "StructParents", "0")
    pdf.xref_set_key(pdf.pdf_catalog(), "StructTreeRoot", f"<</K<</S/P/Pg {pdf[0].xref} 0 R/K 0>>>>")
    return pdf.tobytes()


def old_layer_and_stamp():
    pdf = scan_pdf(PAGE)
    pdf[0].insert_text((10, 20), "stale tenant", overlay=False)
    pdf[0].insert_text((10, 35), "stale again", render_mode=7)
    pdf[0].insert_text((140, 66), "ABC00017", fontsize=8, overlay=True)
    pdf.xref_set_key(pdf[0].xref, "UserUnit", "3")
    return pdf.tobytes()


def with_bad_picture(spoil):
    pdf = pymupdf.open()
    for number, image in enumerate(SHEETS):
        sheet, jpeg = pdf.new_page(width=144, height=31.2), encoded(image, "JPEG")
        xref = sheet.insert_image(sheet.rect, stream=jpeg)
        if number == 1:
            pdf.update_stream(xref, spoil(jpeg), compress=False)
            pdf.xref_set_key(xref, "Filter", "/DCTDecode")
    return pdf.tobytes()


def located(kind):
    tags = Image.Exif()
    tags.get_ifd(0x8825)[27] = SECRET
    more = {"save_all": True, "append_images": [SHEETS[1]]} if kind == "MPO" else {}
    return encoded(SHEETS[0], kind, exif=tags, comment=SECRET, **more)


def halftone():
    y, x = np.ogrid[:700, :700]
    return encoded(Image.fromarray(np.cos(x) + np.cos(y) > np.sin(x / 90) * np.cos(y / 70)))


def scribble():
    image = Image.new("L", (600, 300), 255)
    ImageDraw.Draw(image).line([(50 + 5 * step, 150 + 60 * np.sin(step**1.3)) for step in range(100)], 0, 4)
    return encoded(image)


PHOTO = supplies.photographs()[2].resize((160, 120))
FILES = {
    "covered.pdf": covered(),
    "shifted.pdf": shifted_font(),
    "as-chinese.pdf": shifted_font(b"4e00"),
    "portfolio.pdf": portfolio(),
    "xfa.pdf": live(AcroForm="<</Fields[]/XFA[]>>", NeedsRendering="true").tobytes(),
    "pdfa.pdf": pdfa(),
    "tagged.pdf": tagged(),
    "old.pdf": old_layer_and_stamp(),
    "bad-page.pdf": with_bad_picture(lambda jpeg: bytes(len(jpeg))),
    "short-page.pdf": with_bad_picture(lambda jpeg: jpeg[: len(jpeg) // 3]),
    "bad-frame.tif": encoded(SHEETS[0].copy(), "TIFF", save_all=True, append_images=[s.copy() for s in SHEETS[1:]])[
        :-40_000
    ],
    "cut-save.pdf": scan_pdf(PAGE).tobytes() + b"\n9 0 obj\n<</Type/Page",
    "white-is-zero.tif": encoded(
        Image.fromarray(~(np.asarray(PAGE).astype(np.uint16) * 257)), "TIFF", tiffinfo={262: 0}
    ),
    "aspect.tif": encoded(PAGE.resize((800, 144)), "TIFF", resolution_unit=1, x_resolution=2, y_resolution=1),
    "halftone.png": halftone(),
    "scribble.png": scribble(),
    "located.jpg": located("JPEG"),
    "located-phone.jpg": located("MPO"),
    "photo.webp": encoded(PHOTO, "WEBP", quality=20),
    "photo.heic": encoded(PHOTO, "HEIF", quality=20),
    LATIN_1: scan_pdf(SHEETS[0]).tobytes(),
}


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    source = tmp_path_factory.mktemp("in")
    for name, data in FILES.items():
        (source / name).write_bytes(data)
    output = Output(tmp_path_factory.mktemp("out") / os.fsdecode(b"r\xe9sultats"))
    return output, process(source, output.root)


def text(batch, name):
    return batch[0].text(name).read_text()


def pdf(batch, name):
    return pymupdf.open(stream=batch[0].pdf(name).read_bytes())


def note(batch, name):
    return batch[1].notes.set_index("file")["note"][name]


def test_covered_words_are_nowhere_and_the_note_says_that_their_pixels_remain(batch):
    first, _, last = TEXT.split("\n")
    assert (
        text(batch, "covered.pdf").split()
        == pdf(batch, "covered.pdf")[0].get_text().split()
        == f"{first} {last}".split()
    )
    assert "pixels remain" in note(batch, "covered.pdf")


def test_a_font_that_extracts_as_other_letters_is_read_by_ocr(batch):
    assert "Uif" in pymupdf.open(stream=FILES["shifted.pdf"])[0].get_text()
    assert text(batch, "shifted.pdf") == text(batch, "as-chinese.pdf") == LIVE + "\n"


def test_a_portfolios_scan_is_read_and_what_could_not_be_is_noted(batch):
    assert text(batch, "portfolio.pdf") == f"{LIVE}\n\f{TEXT}\n"
    assert pymupdf.open(stream=pdf(batch, "portfolio.pdf").embfile_get("scan.pdf"))[0].search_for("harbour")
    assert "sums.xlsx" in note(batch, "portfolio.pdf") and "XFA" in note(batch, "xfa.pdf")


def test_pdfa_1_gets_no_object_streams(batch):
    assert b"/ObjStm" not in batch[0].pdf("pdfa.pdf").read_bytes() and pdf(batch, "pdfa.pdf")[0].search_for("harbour")


def test_a_tagged_layer_is_kept_and_no_word_is_there_twice(batch):
    sheet = pdf(batch, "tagged.pdf")[0]
    assert b"/MCID 0" in sheet.read_contents() and b"(The tenant)" in sheet.read_contents().replace(
        b"<5468652074656e616e74>", b"(The tenant)"
    )
    assert "".join(sheet.get_text().split()) == "".join(TEXT.split())


def test_old_text_gives_way_to_one_layer_and_a_stamp_stays(batch):
    assert sorted(pdf(batch, "old.pdf")[0].get_text().split()) == sorted([*TEXT.split(), "ABC00017"])


@pytest.mark.parametrize(("name", "bad"), [("bad-page.pdf", 2), ("short-page.pdf", 2), ("bad-frame.tif", 3)])
def test_a_bad_page_costs_that_page_alone_and_is_a_failure(batch, name, bad):
    assert [bool(each) for each in text(batch, name).split("\f")] == [number != bad for number in (1, 2, 3)]
    assert len(pdf(batch, name)) == 3 and batch[1].exit_code == 1
    assert batch[1].failures.set_index("file")["cause"][name].startswith(f"Page {bad} of 3")


def test_a_save_that_was_cut_short_is_damage(batch):
    assert "end is missing" in batch[1].failures.set_index("file")["cause"]["cut-save.pdf"]


@pytest.mark.parametrize("name", ["white-is-zero.tif", "aspect.tif"])
def test_a_tiff_looks_as_a_viewer_shows_it(batch, name):
    sheet = pdf(batch, name)[0]
    assert sheet.rect.width / sheet.rect.height == pytest.approx(800 / 288, rel=0.01) and render(sheet, 1).mean() > 200
    assert text(batch, name) == TEXT + "\n"


@pytest.mark.parametrize("name", ["halftone.png", "scribble.png"])
def test_marks_that_cannot_be_read_give_no_words_and_are_not_called_blank(batch, name):
    assert text(batch, name) == "" and batch[1].pages.set_index("file")["kind"][name] == "unread"


@pytest.mark.parametrize("name", ["located.jpg", "located-phone.jpg"])
def test_a_photographs_position_stays_out_of_the_pdf(batch, name):
    assert SECRET in FILES[name] and SECRET not in batch[0].pdf(name).read_bytes()
    assert text(batch, name) == "Sheet one of the lease\n"


@pytest.mark.parametrize("name", ["located.jpg", "photo.webp", "photo.heic"])
def test_the_pdf_shows_the_original_pixels(batch, name):
    document = pdf(batch, name)
    shown = Image.open(io.BytesIO(document.extract_image(document[0].get_images()[0][0])["image"]))
    assert np.array_equal(from_pillow(shown), from_pillow(Image.open(io.BytesIO(FILES[name]))))


def test_a_pdf_with_a_latin_1_name_is_read(batch):
    assert text(batch, r"r\xe9sum\xe9.pdf") == "Sheet one of the lease\n"
