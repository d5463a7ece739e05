"""Measures end-to-end throughput. The run time for a one-frame file is subtracted as startup time."""

import logging
import os
import shlex
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import four_carriers
import torch
from gnuradio.specsense.geometry import FRAME_S
from printing import print_heading, print_result
from specsense_train.networks import create_custom_network

_PYTHON = shlex.quote(sys.executable)
_APP_COMMAND = f"{shlex.join(four_carriers.APP_COMMAND)} --rate {{rate}}"
_FLOWGRAPH_COMMAND = f"""{_PYTHON} -c 'from gnuradio import blocks, gr, specsense
flowgraph, block = gr.top_block(), specsense.spectrum_sense({{rate}}, {four_carriers.CENTER_HZ})
flowgraph.connect(blocks.file_source(8, "{{file}}"), block)
flowgraph.run()'"""
_ANALYZE_COMMAND = f"""{_PYTHON} -c 'import numpy; from gnuradio import specsense
specsense.analyze(numpy.memmap("{{file}}", numpy.complex64, "r"), {{rate}}, {four_carriers.CENTER_HZ})'"""
_BASELINE_SCRIPT = shlex.quote(str(Path(__file__).with_name("baseline.py")))
# A child inherits its parent's peak RSS, so each command runs under this small intermediate process.
_PEAK_RSS_SCRIPT = """import resource, subprocess, sys
subprocess.run(sys.argv[1], shell=True, check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


@dataclass(frozen=True)
class Case:
    name: str
    command: str = f"{_APP_COMMAND} {{file}}"
    sample_format: str = "ci16"
    rate_khz: int = 61_440
    duration_fraction: float = 1  # of --seconds


BASELINE_CASE = Case("Baseline", f"{_PYTHON} {_BASELINE_SCRIPT} custom.onnx {{file}}")
APP_CASE = Case("App")
NO_CELLS_CASE = Case("--no-cells", f"{APP_CASE.command} --no-cells")
OUTPUT_CASES = [
    Case("--json", f"{APP_CASE.command} --json"),
    Case("--csv", f"{APP_CASE.command} --csv bands.csv"),
    Case("--annotate", f"{APP_CASE.command} --annotate && rm *.sigmf-meta"),
]
STDIN_CASE = Case("Standard input", f"cat {{file}} | {_APP_COMMAND} - --format ci16")
HALF_DURATION_CASE = Case("App, half the duration", duration_fraction=0.5)
CF32_CASE = Case("cf32", sample_format="cf32")
INPUT_CASES = [
    Case("File Source and spectrum_sense block", _FLOWGRAPH_COMMAND, "cf32"),
    Case("analyze() on a memory-mapped file", _ANALYZE_COMMAND, "cf32"),
    *(Case(name, sample_format=name) for name in ("ci8", "cu8", "ci16_be", "cu16", "ci32")),
    Case("cf64", sample_format="cf64", duration_fraction=0.5),
]
HIGH_RATE_CASES = [
    Case(f"{rate_khz / 1e3:g} MS/s", rate_khz=rate_khz, duration_fraction=0.5)
    for rate_khz in (245_760, 250_000)
]


@dataclass(frozen=True)
class Result:
    throughput_msps: float
    peak_rss_mb: float

    def __str__(self) -> str:
        return f"{self.throughput_msps:.0f} MS/s, {self.peak_rss_mb:.0f} MB"


def _run_case(case: Case, path: Path) -> tuple[float, float]:
    """Return the wall time in seconds and the peak RSS in MB."""
    command, start_s = case.command.format(file=path.name, rate=case.rate_khz * 1e3), time.perf_counter()
    rss_kb = subprocess.check_output([sys.executable, "-S", "-c", _PEAK_RSS_SCRIPT, command], cwd=path.parent)
    return time.perf_counter() - start_s, int(rss_kb) / 1e3


def _export_baseline_network(path: Path) -> None:
    """The weights are untrained, which does not affect the inference time."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    warnings.simplefilter("ignore", FutureWarning)
    network, example_inputs = create_custom_network().body.eval(), (torch.zeros(1, 3, 128, 128),)
    torch.onnx.export(
        network, example_inputs, path, input_names=["image"], external_data=False, verbose=False
    )


def _measure_cases(cases: list[Case], duration_s: float, repeat_count: int) -> dict[Case, Result]:
    """Interleave the cases that share an input file and keep each minimum time, to reject transient load."""
    results = {}
    with tempfile.TemporaryDirectory() as directory:
        _export_baseline_network(Path(directory, "custom.onnx"))
        groups = groupby(cases, lambda case: (case.sample_format, case.rate_khz, case.duration_fraction))
        for (sample_format, rate_khz, duration_fraction), group in groups:
            frame_count = round(duration_s * duration_fraction / FRAME_S)
            paths = [
                four_carriers.write_frames(Path(directory, f"{count}.{sample_format}"), rate_khz, count)
                for count in (1, frame_count)
            ]
            os.sync()
            runs_by_case: dict[Case, list] = {case: [] for case in group}
            for case in [*runs_by_case] * repeat_count:
                runs_by_case[case].append([_run_case(case, path) for path in paths])
            sample_count = (frame_count - 1) * FRAME_S * rate_khz * 1e3
            for case, runs in runs_by_case.items():
                (startup_s, _), (total_s, peak_rss_mb) = map(min, zip(*runs, strict=True))
                results[case] = Result(sample_count / (total_s - startup_s) / 1e6, peak_rss_mb)
            for path in paths:
                path.unlink()
    return results


def measure_end_to_end(duration_s: float, repeat_count: int, baseline_only: bool) -> None:
    print_heading(
        f"End to end, {duration_s:g} s of four carriers; ci16 at 61.44 MS/s unless stated otherwise"
    )
    cases = [BASELINE_CASE, APP_CASE]
    if not baseline_only:
        cases += [NO_CELLS_CASE, *OUTPUT_CASES, STDIN_CASE, HALF_DURATION_CASE]
        cases += [CF32_CASE, *INPUT_CASES, *HIGH_RATE_CASES]
    results = _measure_cases(cases, duration_s, repeat_count)

    def print_ratios(compared: list[Case], reference: Case, unit: str, is_time_ratio: bool = False) -> None:
        for case in filter(results.__contains__, compared):
            speedup = results[case].throughput_msps / results[reference].throughput_msps
            print_result(case.name, 1 / speedup if is_time_ratio else speedup, unit, str(results[case]))

    app_cases = [APP_CASE, HALF_DURATION_CASE, NO_CELLS_CASE]
    print_ratios([BASELINE_CASE, *app_cases], BASELINE_CASE, "x baseline throughput")
    print_ratios([*OUTPUT_CASES, STDIN_CASE, CF32_CASE], APP_CASE, "x app time", is_time_ratio=True)
    print_ratios(INPUT_CASES, CF32_CASE, "x app time on cf32", is_time_ratio=True)
    for case in filter(results.__contains__, HIGH_RATE_CASES):
        real_time_factor = results[case].throughput_msps * 1e3 / case.rate_khz
        print_result(case.name, real_time_factor, "x real time", str(results[case]))
