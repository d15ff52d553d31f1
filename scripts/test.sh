#!/usr/bin/env bash
# Sets up, then runs ruff, mypy and the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh dev
.venv/bin/ruff check
.venv/bin/ruff format --check
.venv/bin/mypy
.venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
