"""Reading the text files that people save beside their scans."""

from pathlib import Path

from charset_normalizer import from_bytes


def read_text(path: Path) -> str:
    return str(from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best() or "")
