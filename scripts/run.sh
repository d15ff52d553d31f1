#!/usr/bin/env bash
# Sets up, then cleans and reads a folder: run.sh [IN [OUT]] [OPTION...]. By default, the samples into ./out.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
"$root/scripts/setup.sh"
folders=("$root/data/samples" out)
for place in 0 1; do
    if [ $# -gt 0 ] && [[ $1 != -* ]]; then
        folders[place]=$1
        shift
    fi
done
exec "$root/.venv/bin/docclean" run "${folders[@]}" "$@"
