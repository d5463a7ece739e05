"""Generate a data set of synthetic scenes. Repeat the command to resume."""

import argparse
from pathlib import Path

from gnuradio.specsense.arguments import make_count_parser
from gnuradio.specsense.errors import UsageError
from rich.console import Console
from rich.progress import track

from ..synth.presets import PRESETS, ShardJob, plan_shard_jobs
from ..synth.shard_writer import write_missing_shards
from ..synth.sigmf_export import write_scene

_MAX_FRAME_COUNT = 1_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="output directory")
    parser.add_argument("--preset", choices=PRESETS, default="field", help="scene type (default: field)")
    parser.add_argument("--split", action="append", help="generate only this split; may be repeated")
    parser.add_argument(
        "--frames",
        type=make_count_parser(_MAX_FRAME_COUNT),
        metavar="N",
        help="frame count of the first split; the other splits are scaled in proportion",
    )
    parser.add_argument("--seed", type=int, default=0, help="random seed (default: 0)")
    parser.add_argument(
        "--workers", type=make_count_parser(1024), metavar="N", help="process count (default: one per core)"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    parser.add_argument(
        "--sigmf",
        action="store_true",
        help="write scenes (default: the test split) as annotated SigMF; requires --frames",
    )


def run_command(args: argparse.Namespace) -> None:
    frame_counts = PRESETS[args.preset].splits
    splits = list(dict.fromkeys(args.split or (["test"] if args.sigmf else frame_counts)))
    if invalid_splits := set(splits) - set(frame_counts):
        raise UsageError(
            f"{args.preset} has no split {invalid_splits.pop()}; choose from {', '.join(frame_counts)}"
        )
    if args.sigmf and not args.frames:
        raise UsageError("--sigmf requires --frames, because each scene is up to 80 MB")
    if args.sigmf and (args.workers or args.scheduler):
        raise UsageError("--sigmf runs in one process; omit --workers and --scheduler")
    if args.seed < 0:
        raise UsageError(f"--seed must not be negative, got {args.seed}")
    scale = args.frames / frame_counts[splits[0]] if args.frames else 1
    jobs = [
        job
        for split in splits
        for job in plan_shard_jobs(args.preset, split, args.seed, max(1, round(scale * frame_counts[split])))
    ]
    if args.sigmf:
        _write_recordings(args.out, jobs)
    else:
        write_missing_shards(args.out, jobs, args.workers, args.scheduler)


def _write_recordings(output_directory: Path, jobs: list[ShardJob]) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    for job in track(jobs, "Synthesizing", console=Console(stderr=True)):
        for frame_index, scene in enumerate(job.generate_scenes()):
            name = f"{job.preset}-{job.split}-{job.seed}-{job.index:05}-{frame_index:02}"
            write_scene(scene, output_directory / name, f"Synthetic {job.preset} scene")
