#!/usr/bin/env bash
# Usage: rebuild.sh [WORK_DIRECTORY]
# Trains the default model from scratch and writes work/segmenter.onnx. Run it again to resume.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "$0")")")
source "$root/scripts/setup.sh"
prepare_environment with-training >&2
work_directory=${1:-$root/work}
trainer=$venv/bin/specsense-train

# Each step allocates and frees large arrays. These thresholds make malloc reuse them without page faults.
export MALLOC_MMAP_THRESHOLD_=2000000000 MALLOC_TRIM_THRESHOLD_=2000000000
"$trainer" synth --out "$work_directory/field"
"$trainer" synth --out "$work_directory/rough" --preset rough
"$trainer" synth --out "$work_directory/mathworks" --preset mathworks
"$trainer" synth --out "$work_directory/mathworks" --preset mathworks --split train --frames 2880
# Two data-parallel processes are faster than two threads for a network of this size.
"$trainer" fit "$work_directory/field" "$work_directory/rough" "$work_directory/mathworks" \
    --recipe long --processes 2 --out "$work_directory/default"

# Fine-tuning on new scenes reduces overconfidence, and adds two presets of hard negatives.
"$trainer" synth --out "$work_directory/fresh" --seed 2 --split train --frames 12000
"$trainer" synth --out "$work_directory/fresh" --seed 2 --split train --frames 480 --preset mathworks
"$trainer" synth --out "$work_directory/refarmed" --preset refarmed
"$trainer" synth --out "$work_directory/leaky" --preset leaky
"$trainer" fit "$work_directory/fresh" "$work_directory/refarmed" "$work_directory/leaky" \
    --recipe long --processes 2 --out "$work_directory/second" --start "$work_directory/default" --epochs 2

# The third stage adds the interference preset. Averaging its weights with those of the second stage keeps
# the accuracy on the other presets, and the wider confidence margin keeps the fraction of carriers found.
for preset_frames in interference:2600 field:2600 rough:1600 leaky:400 refarmed:200 mathworks:100; do
    "$trainer" synth --out "$work_directory/mixture" --seed 3 --split train \
        --preset "${preset_frames%:*}" --frames "${preset_frames#*:}"
done
"$trainer" synth --out "$work_directory/mixture" --preset interference --split validation --frames 60
"$trainer" fit "$work_directory/mixture" --out "$work_directory/third" --start "$work_directory/second" \
    --epochs 4 --learning-rate 5e-4
"$trainer" export "$work_directory/third" --average-with "$work_directory/second" \
    --threshold confidence_margin_per_frame=0.04 --out "$work_directory/segmenter.onnx"
"$trainer" evaluate "$work_directory/field" --model "$work_directory/segmenter.onnx"
