"""Reading the text files that people save beside their scans."""

import errno
from pathlib import Path

from charset_normalizer import from_bytes


def read_text(path: Path) -> str:
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None:
        raise OSError(errno.EILSEQ, "it is not UTF-8, UTF-16 or Windows-1252", str(path))
    return str(text)
