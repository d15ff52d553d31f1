#!/usr/bin/env bash
# Makes .venv and installs Tesseract. With "dev", also what the tests need. Does nothing when all is there.
set -euo pipefail
cd "$(dirname "$0")/.."
extras=${1:+[$1]}

install_program() { # the command or Tesseract language, its Debian packages, its Homebrew formula
    command -v "$1" >/dev/null && return
    tesseract --list-langs 2>/dev/null | grep -x "$1" >/dev/null && return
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
    for language in deu fra jpn rus; do install_program $language tesseract-ocr-$language tesseract-lang; done
    install_program chromium chromium chromium
    install_program pdftotext poppler-utils poppler
fi

stamp=.venv/installed${1:+-$1}
cmp -s pyproject.toml "$stamp" && exit
python=${PYTHON:-$(command -v python3.15 || echo python3)}
is_recent() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null; }
if ! is_recent .venv/bin/python; then
    is_recent "$python" || { echo "docclean needs Python 3.15 or later. Set PYTHON to one." >&2 && exit 2; }
    "$python" -m venv --clear .venv
fi
pip=(.venv/bin/pip install --quiet --disable-pip-version-check)
echo "Installing Python packages into .venv"
"${pip[@]}" --editable ".$extras"
cp pyproject.toml "$stamp"
