"""Each kind of file that users bring. One batch reads them all; each test looks at its own."""

import os
from xml.etree import ElementTree

import cv2
import numpy as np
import pymupdf
import pytest
from PIL import Image, ImageOps

from docclean.batch.output import Output
from docclean.formats import image_file  # noqa: F401  (registers HEIF)
from docclean.training import supplies
from tests.helpers import TEXT, encoded, page, process, scan_pdf

PAGE = page()
GREY = np.asarray(PAGE)
BILEVEL = PAGE.convert("1", dither=Image.Dither.NONE)
LIVE = "This sentence is live text in a real font."


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def transparent():
    image = Image.new("RGBA", PAGE.size, "black")
    image.putalpha(ImageOps.invert(PAGE))
    return image


def edited(pdf, *changes, **options):
    for change in changes:
        change(pdf[0])
    return pdf.tobytes(deflate=True, **options)


def digital():
    pdf = pymupdf.open()
    pdf.new_page(width=300, height=200).insert_text((20, 30), LIVE)
    return pdf


def fax_in_pdf():
    pdf = pymupdf.open()
    sheet = pdf.new_page(width=800 * 72 / 204, height=144 * 72 / 98)
    sheet.insert_image(sheet.rect, stream=encoded(PAGE.resize((800, 144))), keep_proportion=False)
    return pdf.tobytes()


def as_curves():
    return pymupdf.open("svg", digital()[0].get_svg_image(text_as_path=True).encode()).convert_to_pdf()


def unmapped():
    pdf = pymupdf.open()
    sheet = pdf.new_page(width=300, height=100)
    font = sheet.insert_font("F0", fontbuffer=pymupdf.Font("tiro").buffer)
    sheet.insert_text((20, 30), LIVE, fontname="F0")
    pdf.xref_set_key(font, "ToUnicode", "null")
    return pdf.tobytes()


def with_extras():
    pdf = scan_pdf(PAGE)
    sheet = pdf[0]
    sheet.insert_text((10, 20), "stale layer", render_mode=3)
    sheet.add_text_annot((170, 5), "ask legal")
    sheet.insert_link({"kind": pymupdf.LINK_GOTO, "from": pymupdf.Rect(10, 10, 50, 20), "page": 0})
    field = pymupdf.Widget()
    field.field_type, field.field_name, field.field_value = pymupdf.PDF_WIDGET_TYPE_TEXT, "payer", "Okafor"
    field.rect = pymupdf.Rect(120, 56, 190, 68)
    sheet.add_widget(field)
    pdf.set_toc([[1, "Rent", 1]])
    pdf.set_metadata({"title": "Lease"})
    return pdf.tobytes()


def signed():
    pdf = scan_pdf(PAGE)
    field = pymupdf.Widget()
    field.field_type, field.field_name = pymupdf.PDF_WIDGET_TYPE_SIGNATURE, "seal"
    field.rect = pymupdf.Rect(150, 58, 190, 68)
    pdf.xref_set_key(pdf[0].add_widget(field).xref, "V", "<</Type/Sig/Contents<00>/ByteRange[0 1 2 3]>>")
    return pdf.tobytes()


def rotated_pdf(degrees):
    return edited(scan_pdf(PAGE.rotate(degrees, expand=True)), lambda sheet: sheet.set_rotation(degrees))


def cropped_pdf():
    pdf = scan_pdf(ImageOps.expand(PAGE.rotate(90, expand=True), (200, 100, 0, 0), 255))
    return edited(
        pdf, lambda sheet: sheet.set_cropbox(sheet.rect + (48, 24, 0, 0)), lambda sheet: sheet.set_rotation(90)
    )


PLACED = {
    "plain.png": encoded(PAGE, dpi=(300, 300)),
    "sideways.png": encoded(PAGE.rotate(90, expand=True), dpi=(300, 300)),
    "other-side.png": encoded(PAGE.rotate(270, expand=True), dpi=(300, 300)),
    "upside-down.pdf": scan_pdf(PAGE.rotate(180)).tobytes(),
    "wrongly-rotated.pdf": edited(scan_pdf(PAGE), lambda sheet: sheet.set_rotation(90)),
    **{f"rotate-{degrees}.pdf": rotated_pdf(degrees) for degrees in (0, 90, 180, 270)},
    "cropped.pdf": cropped_pdf(),
    "exif-6.jpg": encoded(PAGE.rotate(90, expand=True), "JPEG", exif=exif(6)),
    "exif-8.tif": encoded(PAGE.rotate(270, expand=True), "TIFF", exif=exif(8)),
    "exif-5.jpg": encoded(PAGE.transpose(Image.Transpose.TRANSPOSE), "JPEG", exif=exif(5)),
    "fax.tif": encoded(PAGE.resize((800, 138)), "TIFF", dpi=(204, 98)),
    "fax.pdf": fax_in_pdf(),
    "cmyk.jpg": encoded(PAGE.convert("CMYK"), "JPEG"),
    "palette.png": encoded(PAGE.convert("RGB").quantize(16)),
    "alpha.png": encoded(transparent()),
    "group4.TIF": encoded(BILEVEL, "TIFF", compression="group4"),
    "white-is-zero.tif": encoded(BILEVEL, "TIFF", tiffinfo={262: 0}),
    "narrow-16-bit.png": encoded(Image.fromarray(GREY.astype(np.uint16) * 4 + 3000)),
    **{
        f"narrow-16-bit-colour.{kind}": bytes(cv2.imencode(f".{kind}", np.dstack([GREY.astype(np.uint16)] * 3))[1])
        for kind in ("png", "tif")
    },
    "page.jp2": encoded(PAGE, "JPEG2000"),
    "page.webp": encoded(PAGE, "WEBP"),
    "page.HEIC": encoded(PAGE.convert("RGB"), "HEIF"),
    "owner-password.pdf": edited(scan_pdf(PAGE), encryption=pymupdf.PDF_ENCRYPT_AES_256, owner_pw="owner"),
    "old-layer.pdf": edited(scan_pdf(PAGE), lambda sheet: sheet.insert_text((10, 20), "stale tenant", render_mode=3)),
    "layer-under.pdf": edited(scan_pdf(PAGE), lambda sheet: sheet.insert_text((10, 20), "stale tenant", overlay=False)),
}
SAME_TEXT = PLACED | {
    **{f"dpi-{dpi}.png": encoded(PAGE, dpi=(dpi, dpi)) for dpi in (1, 72, 96)},
    "small.png": encoded(page(size=(320, 120), em=16)),
    "large.png": encoded(page(size=(2400, 864), em=120)),
    "negative.png": encoded(ImageOps.invert(PAGE)),
    "full-16-bit.tif": encoded(Image.fromarray(GREY.astype(np.uint16) * 257), "TIFF"),
    "page.bmp": encoded(PAGE, "BMP"),
    "page.gif": encoded(PAGE, "GIF"),
    "page.pgm": encoded(PAGE, "PPM"),
    "phone.jpg": encoded(PAGE, "MPO", save_all=True, append_images=[PAGE.resize((100, 36))]),
    "really-a-png.jpg": encoded(PAGE),
    "skewed.png": encoded(PAGE.rotate(4, Image.Resampling.BICUBIC, expand=True, fillcolor=255)),
    "plain.png.pdf": scan_pdf(PAGE).tobytes(),
    '=-é "it\'s" <b>.png': encoded(PAGE),
    "n" * 251 + ".png": encoded(PAGE),
}
REFUSED = {
    "locked.pdf": (edited(digital(), encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="user"), "password"),
    "empty.png": (b"", "empty"),
    "half.pdf": (scan_pdf(PAGE).tobytes()[:20_000], "damaged"),
    "half.png": (encoded(PAGE)[:3000], "damaged"),
    "words.jpg": (b"not a picture", "damaged"),
    "vast.pbm": (b"P4 20000 20000 ", "200 megapixels"),
}
OTHERS = {
    "frames.tiff": encoded(PAGE, "TIFF", save_all=True, append_images=[page("Second sheet of paper")]),
    "digital.pdf": edited(digital()),
    "bates.pdf": edited(scan_pdf(PAGE), lambda sheet: sheet.insert_text((140, 66), "ABC00017", fontsize=8)),
    "mixed.pdf": edited(digital(), lambda sheet: sheet.insert_image((20, 80, 212, 149), stream=encoded(PAGE))),
    "curves.pdf": as_curves(),
    "unmapped.pdf": unmapped(),
    "signed.pdf": signed(),
    "extras.pdf": with_extras(),
    "blank.png": encoded(Image.new("L", (900, 1200), 255)),
    "dot.png": encoded(Image.new("L", (1, 1), 0)),
    "photograph.jpg": encoded(supplies.photographs()[2], "JPEG"),
    "letter.docx": b"PK",
}
CLUTTER = [".hidden.png", "Thumbs.db", "~$lease.png", "@eaDir/plain.png", ".git/plain.png"]


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    source = tmp_path_factory.mktemp("in")
    files = (
        SAME_TEXT | OTHERS | {name: data for name, (data, _) in REFUSED.items()} | dict.fromkeys(CLUTTER, encoded(PAGE))
    )
    for name, data in files.items():
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_bytes(data)
    (source / "loop").symlink_to(source)
    (source / "self.png").symlink_to(source / "self.png")
    os.mkfifo(source / "pipe.pdf")
    summary = process(source, source / "out", hocr=True)
    assert all((source / name).read_bytes() == data for name, data in files.items())
    return Output(source / "out"), summary


def text(batch, name):
    return batch[0].text(name).read_text()


def pdf(batch, name):
    return pymupdf.open(batch[0].pdf(name))


def shown(sheet):
    pixmap = sheet.get_pixmap(dpi=300, colorspace=pymupdf.csGRAY, annots=False)
    return Image.frombytes("L", (pixmap.width, pixmap.height), pixmap.samples)


@pytest.mark.parametrize("name", SAME_TEXT, ids=lambda name: name[:30])
def test_every_form_of_a_page_gives_the_same_text(batch, name):
    assert text(batch, name) == TEXT + "\n"
    assert pdf(batch, name)[0].get_text().split() == TEXT.split()


@pytest.mark.parametrize("name", PLACED)
def test_the_output_is_upright_and_a_search_finds_a_word_where_it_is_printed(batch, name):
    sheet = pdf(batch, name)[0]
    assert np.abs(np.asarray(shown(sheet).resize((200, 72)), int) - np.asarray(PAGE.resize((200, 72)))).mean() < 4
    [found] = sheet.search_for("tenant")
    found = found * sheet.rotation_matrix * pymupdf.Matrix(800 / sheet.rect.width, 288 / sheet.rect.height)
    assert tuple(found) == pytest.approx((112, 46, 212, 80), abs=10)


def test_the_layer_lies_on_skewed_words(batch):
    sheet = pdf(batch, "skewed.png")[0]
    first, last = (sheet.search_for(word)[0] for word in ("and", "locked"))
    rise = np.tan(np.radians(4)) * ((last.x0 + last.x1) - (first.x0 + first.x1)) / 2
    assert 0 < first.y1 - last.y1 == pytest.approx(rise, abs=first.height / 2)


def test_hocr_boxes_are_in_the_pixels_of_the_page_as_it_came(batch):
    for name, box in [("plain.png", (112, 50, 212, 78)), ("sideways.png", (50, 588, 78, 688))]:
        [word] = [span for span in ElementTree.parse(batch[0].export(name, "hocr")).iter() if span.text == "tenant"]
        assert [int(side) for side in word.get("title").split(";")[0].split()[1:]] == pytest.approx(box, abs=10)


def test_a_fax_keeps_its_physical_size(batch):
    assert tuple(pdf(batch, "fax.tif")[0].rect)[2:] == pytest.approx((800 / 204 * 72, 138 / 98 * 72), abs=0.5)


def test_outputs_do_not_grow(batch):
    for name, data in SAME_TEXT.items():
        if name not in ("page.webp", "page.HEIC"):  # PDF cannot hold these as they are
            assert batch[0].pdf(name).stat().st_size <= 1.1 * len(data) + 10_000, name
    assert pdf(batch, "group4.TIF")[0].get_image_info()[0]["bpc"] == 1


def test_every_frame_is_a_page(batch):
    assert text(batch, "frames.tiff") == TEXT + "\n\fSecond sheet of paper\n"


def test_a_born_digital_page_is_kept_as_it_is(batch):
    assert text(batch, "digital.pdf") == LIVE + "\n"
    assert pdf(batch, "digital.pdf")[0].read_contents() == digital()[0].read_contents()


@pytest.mark.parametrize(("name", "words"), [("bates.pdf", TEXT + " ABC00017"), ("mixed.pdf", f"{LIVE} {TEXT}")])
def test_live_and_pictured_text_are_both_there_once(batch, name, words):
    assert text(batch, name).split() == words.split()
    assert sorted(pdf(batch, name)[0].get_text().split()) == sorted(words.split())


@pytest.mark.parametrize("name", ["curves.pdf", "unmapped.pdf"])
def test_text_that_does_not_extract_is_read_and_the_page_is_kept(batch, name):
    assert LIVE not in pymupdf.open(stream=OTHERS[name])[0].get_text()
    assert text(batch, name) == LIVE + "\n"
    assert not pdf(batch, name)[0].get_images()


def test_annotations_links_fields_bookmarks_and_metadata_are_kept(batch):
    document = pdf(batch, "extras.pdf")
    sheet = document[0]
    assert [note.info["content"] for note in sheet.annots()] == ["ask legal"]
    assert [field.field_value for field in sheet.widgets()] == ["Okafor"]
    assert (len(sheet.get_links()), document.get_toc(), document.metadata["title"]) == (1, [[1, "Rent", 1]], "Lease")
    assert "stale" not in sheet.get_text()


@pytest.mark.parametrize("name", ["blank.png", "dot.png", "photograph.jpg"])
def test_no_words_are_invented(batch, name):
    assert text(batch, name) == ""
    assert "nan" not in (batch[0].report / "summary.md").read_text().lower()


def test_bad_files_are_listed_with_their_cause_and_have_no_output(batch):
    failures = batch[1].failures.set_index("file")
    assert set(failures.index) == set(REFUSED)
    for name, (_, cause) in REFUSED.items():
        assert cause in failures["cause"][name] and failures["remedy"][name]
        assert not batch[0].pdf(name).exists()


def test_other_files_are_noted_and_clutter_is_passed_over(batch):
    notes = batch[1].notes.set_index("file")
    assert notes["status"].to_dict() == {"signed.pdf": "done", "letter.docx": "skipped", "pipe.pdf": "skipped"}
    assert "no longer signed" in notes["note"]["signed.pdf"]
    assert set(batch[1].pages["file"]) == {*SAME_TEXT, *OTHERS} - {"letter.docx"}


def test_show_cleaned_swaps_the_pixels_within_the_size_budget(tmp_path):
    (source := tmp_path / "in").mkdir()
    specks = Image.fromarray(np.where(np.random.default_rng(0).random(GREY.shape) < 0.03, 0, GREY).astype(np.uint8))
    specks.save(source / "grey.jpg")
    specks.convert("1", dither=Image.Dither.NONE).save(source / "bilevel.tif", compression="group4")
    stamped = edited(scan_pdf(specks), lambda sheet: sheet.insert_text((140, 66), "ABC00017", fontsize=8))
    (source / "stamped.pdf").write_bytes(stamped)
    process(source, tmp_path / "out", show="cleaned", keep_pages=True)
    output = Output(tmp_path / "out")
    for path in source.iterdir():
        sheet = pymupdf.open(output.pdf(path.name))[0]
        assert np.mean(np.asarray(shown(sheet).resize(PAGE.size))[:30] < 128) < 0.002
        assert len(sheet.get_images()) == 1 and sheet.search_for("harbour")
        assert output.pdf(path.name).stat().st_size <= 1.5 * path.stat().st_size + 10_000
        assert Image.open(output.page(path.name, 1)).size == PAGE.size
    assert pymupdf.open(output.pdf("stamped.pdf"))[0].search_for("ABC00017")
