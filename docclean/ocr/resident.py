"""A Tesseract that stays loaded, in a process of its own so that a crash or a hang costs one reading.

Each request is a line of JSON followed by grey pixels; each answer is a line of JSON that holds Tesseract's TSV.
"""

import functools
import json
import sys

import tesserocr


@functools.cache
def engine(folder: str, lang: str) -> tesserocr.PyTessBaseAPI:
    return tesserocr.PyTessBaseAPI(path=folder, lang=lang)


def serve() -> None:
    while request := sys.stdin.buffer.readline():
        folder, lang, layout, dpi, width, height = json.loads(request)
        api = engine(folder, lang)
        api.SetPageSegMode(layout)
        api.SetImageBytes(sys.stdin.buffer.read(width * height), width, height, 1, width)
        if dpi:
            api.SetSourceResolution(dpi)
        print(json.dumps(api.GetTSVText(0)), flush=True)
        api.Clear()


if __name__ == "__main__":
    serve()
