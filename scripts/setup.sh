#!/usr/bin/env bash
# Makes .venv and installs Tesseract. With "dev", also what the tests need. Does nothing when all is there.
set -euo pipefail
cd "$(dirname "$0")/.."
extras=${1:+[$1]}

install_program() { # the command, its Debian packages, its Homebrew formula
    command -v "$1" >/dev/null && return
    if command -v apt-get >/dev/null; then
        local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
        [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
        echo "Installing $2"
        "${apt[@]}" update
        # shellcheck disable=SC2086
        "${apt[@]}" install -y --no-install-recommends $2 >/dev/null
    elif command -v brew >/dev/null; then
        brew install "$3"
    else
        echo "Install $1, then run this again." >&2
        exit 2
    fi
}

install_program tesseract "tesseract-ocr tesseract-ocr-eng" tesseract
if [ "${1:-}" = dev ]; then
    install_program chromium chromium chromium
    install_program pdftotext poppler-utils poppler
fi

stamp=.venv/installed${1:+-$1}
cmp -s pyproject.toml "$stamp" && exit
[ -x .venv/bin/pip ] || "${PYTHON:-python3}" -m venv .venv
pip=(.venv/bin/pip install --quiet --disable-pip-version-check)
echo "Installing Python packages into .venv"
if [ "$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then
    # The default Linux build of torch brings several gigabytes of CUDA.
    "${pip[@]}" "torch==2.13.0+cpu" 2>/dev/null || {
        echo "pip's indexes have no CPU build of torch, so the larger default build is used."
        echo "To avoid that, set PIP_EXTRA_INDEX_URL to PyTorch's CPU index."
    }
fi
"${pip[@]}" --editable ".$extras"
cp pyproject.toml "$stamp"
