#!/usr/bin/env bash
# Trains the paper's systems from scratch and scores them: compare_systems.sh CORPUS WORK [STEPS]. See docs/results.md.
# Run it again to go on after a kill. With an NVIDIA GPU it adds moe-resnet.
set -euo pipefail
corpus=$1 work=$2 steps=${3:-3000}
docclean=$(dirname "$0")/../.venv/bin/docclean
systems=(moe cyclegan moe-no-classifier cyclegan-sequential rednet degan moe-autoencoder cyclegan-per-noise)
at_once=$(nproc)
if command -v nvidia-smi >/dev/null; then systems+=(moe-resnet) at_once=1; fi

# Papers take turns to be damaged or to stay clean, so that no page is in both.
turn=0
for paper in "$corpus"/train/papers/*.pdf; do
    half=$work/half-$((turn++ % 2))
    mkdir -p "$half" && cp -f "$paper" "$half"
done
"$docclean" build noisy "$work/half-0" "$work/noisy" --pages 40

train() {
    local objective=auto
    [ "$1" = moe ] && objective=unpaired
    # Batches this small keep one core busy, and no more.
    [ -f "$work/$1.safetensors" ] || OMP_NUM_THREADS=1 "$docclean" train --system "$1" --objective $objective \
        --noisy "$work/noisy" --clean "$work/half-1" --steps "$steps" --minutes 600 --out "$work/$1.safetensors"
}
export -f train
export docclean work steps
printf '%s\n' "${systems[@]}" | xargs -P "$at_once" -n 1 bash -c 'train "$0"'

models=()
for system in "${systems[@]}"; do models+=(--model "$work/$system.safetensors"); done
"$docclean" evaluate "$corpus/dev/papers" "$work/dataset-1" "${models[@]}" --baseline raw --lang eng
"$docclean" evaluate "$corpus/dev/receipts" "$work/dataset-3" "${models[@]}" --baseline resized --lang eng --pages 30
"$docclean" evaluate "$corpus/dev/tobacco" "$work/dataset-2" "${models[@]}" --baseline resized --lang eng --pages 30
