"""Pages that tests make, and ways to run the product on them."""

import io
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import pymupdf
from PIL import Image, ImageDraw

from docclean.batch.execute import Observer, read_shard
from docclean.batch.output import Output
from docclean.batch.settings import Settings
from docclean.training import supplies
from flows.folder import process_folder

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
TEXT = "The tenant shall pay 415.00 monthly\nand keep the storage unit locked\nuntil the harbour lease expires"


def page(text=TEXT, size=(800, 288), em=40, font="tinos-400-normal"):
    image = Image.new("L", size, 255)
    face = supplies.font(supplies.FOLDER / "fonts" / f"{font}.woff", em)
    ImageDraw.Draw(image).multiline_text((em, em), text, 0, face, spacing=em * 0.6)
    return image


def encoded(image, kind="PNG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def scan_pdf(*images, dpi=300):
    pdf = pymupdf.open()
    for image in images:
        sheet = pdf.new_page(width=image.width * 72 / dpi, height=image.height * 72 / dpi)
        sheet.insert_image(sheet.rect, stream=encoded(image))
    return pdf


def process(source, target, slots=1, read=read_shard, observer=None, **settings):
    settings = Settings(device="cpu", **settings)
    return process_folder(source, Output(target), settings, nullcontext((slots, read)), observer or Observer())


def docclean(*arguments, **options):
    return subprocess.run(
        [BIN / "docclean", *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)
    return result
