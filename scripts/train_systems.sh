#!/usr/bin/env bash
# Trains the paper's nine systems from scratch for the same budget each: train_systems.sh NOISY CLEAN MINUTES OUT [OPTION...].
set -euo pipefail
docclean=$(dirname "$0")/../.venv/bin/docclean
for system in moe moe-no-classifier moe-autoencoder cyclegan cyclegan-sequential cyclegan-per-noise rednet degan moe-resnet; do
    objective=auto
    [ $system = moe ] && objective=unpaired
    [ -f "$4/$system.safetensors" ] ||
        "$docclean" train --system $system --objective $objective --noisy "$1" --clean "$2" --minutes "$3" \
            --out "$4/$system.safetensors" "${@:5}"
done
