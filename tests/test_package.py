import ast
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.helpers import ROOT

LAYERS = ["docclean", "evaluation", "flows"]
NOT_ON_A_BARE_GPU_MACHINE = {"prefect", "pymupdf", "pytesseract", "tesserocr"}


ROOMS = ["imaging", "formats", "model", "cleaning", "ocr", "pipeline", "batch", "training"]


@pytest.mark.parametrize("room", ROOMS)
def test_imports_run_downward_within_the_library(room):
    for path in (ROOT / "docclean" / room).rglob("*.py"):
        used = set(re.findall(r"from docclean\.(\w+)", path.read_text()))
        assert not used & set(ROOMS[ROOMS.index(room) + 1 :]), path


def test_imports_run_downward_and_only_flows_know_prefect():
    for level, layer in enumerate(LAYERS[:2]):
        for path in (ROOT / layer).rglob("*.py"):
            nodes = list(ast.walk(ast.parse(path.read_text())))
            modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
            modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
            assert not {module.split(".")[0] for module in modules} & {*LAYERS[level + 1 :], "prefect"}, path


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("from flows.cli import app; app(['run', '--help'])", {"torch", "prefect"}),
        ("import flows.clean_and_ocr", {"torch", "pymupdf"}),
        ("from docclean import Cleaner; Cleaner.load(); import docclean.training.loop", NOT_ON_A_BARE_GPU_MACHINE),
    ],
)
def test_what_is_not_needed_is_not_imported(code, unwanted):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1].split()
    assert "docclean" in loaded and not unwanted & set(loaded)


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    for layer in LAYERS:
        shutil.copytree(ROOT / layer, tmp_path / layer, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    wanted = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICE.md"):
        shutil.copy(ROOT / name, tmp_path)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, capture_output=True, check=True)
    assert wanted <= set(zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))).namelist())
