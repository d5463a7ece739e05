"""Measures live mode against the stand-in: python benchmarks/live.py edges|retunes|rate|memory"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio.specsense import Geometry
from gnuradio.specsense.geometry import FRAME_S
from gnuradio.specsense.radio.pluto import MAX_SAMPLE_RATE
from gnuradio.specsense.radio.stand_in import StandIn, scenes
from gnuradio.specsense.radio.stand_in.buffers import SAMPLE_BYTES

APP = [sys.executable, str(Path(__file__).parent.parent / "apps" / "spectrum_sense.py")]
DRIVERS = ("pyadi", "gr-iio")
LINK_RATE = 25e6  # bytes/s


def stream_reports(server: StandIn, *args: object) -> Generator[tuple[int, dict[str, Any]], None, None]:
    """Run the command line, and yield its process ID with each report."""
    with subprocess.Popen([*APP, server.uri, "--json", *map(str, args)], stdout=subprocess.PIPE) as app:
        assert app.stdout
        try:
            for line in app.stdout:
                yield app.pid, json.loads(line)
        except GeneratorExit:
            app.terminate()
            app.stdout.read()
            raise
    if app.returncode:
        sys.exit(f"spectrum_sense.py exited with status {app.returncode}")


def measure_edge_error() -> None:
    for driver in DRIVERS:
        with StandIn(scenes.TWO_CARRIERS) as server:
            reports = stream_reports(server, *scenes.TWO_CARRIERS_OPTIONS, "--frames", 10, "--driver", driver)
            error_hz = max(
                scenes.compute_max_edge_error(scenes.select_strong_bands(report), scenes.TWO_CARRIERS)
                for _, report in reports
            )
        print(f"{driver}: one frequency, 10 frames: max edge error {error_hz / 1e3:.0f} kHz")
        with StandIn(scenes.WIDEBAND) as server, tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "list.json")
            list(stream_reports(server, *scenes.WIDEBAND_OPTIONS, "--list", path, "--driver", driver))
            entries = json.loads(path.read_text())["signals"]
        error_hz = scenes.compute_max_edge_error(entries, scenes.WIDEBAND)
        print(
            f"{driver}: sweep: {len(entries)} of {len(scenes.WIDEBAND)} listed, "
            f"max edge error {error_hz / 1e3:.0f} kHz"
        )


def count_stale_reports() -> None:
    for driver in DRIVERS:
        with StandIn(scenes.STAGGERED, link_rate=LINK_RATE) as server:
            reports = stream_reports(server, *scenes.STAGGERED_OPTIONS, "--frames", 201, "--driver", driver)
            stale = [scenes.is_stale(report) for _, report in reports]
        print(f"{driver}: {sum(stale)} stale reports in {len(stale) - 1} retunes")


def measure_frame_rate() -> None:
    with StandIn(scenes.TWO_CARRIERS, link_rate=LINK_RATE) as server:
        reports = stream_reports(server, *scenes.TWO_CARRIERS_OPTIONS, "--frames", 45)
        times = [report["rx_time"] for _, report in reports][5:]
    frame_rate = (len(times) - 1) / (times[-1] - times[0])
    max_rate = 1 / (FRAME_S + SAMPLE_BYTES * Geometry(MAX_SAMPLE_RATE).frame_samples / LINK_RATE)
    print(f"{frame_rate:.2f} frames/s, {frame_rate / max_rate:.1%} of the link's limit of {max_rate:.2f}")


def measure_memory() -> None:
    rss_mib_by_minute: list[list[float]] = [[] for _ in range(10)]
    with StandIn(scenes.STAGGERED, link_rate=6e6) as server:
        start_time_s, frame_count = time.monotonic(), 0
        with tempfile.TemporaryDirectory() as directory:
            reports = stream_reports(
                server, "--freq", "1012.5M", "--rate", "7.68M", "--list", Path(directory, "list.json")
            )
            for pid, _ in reports:
                if (minute := int(time.monotonic() - start_time_s) // 60) == len(rss_mib_by_minute):
                    break
                status = dict(
                    line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
                )
                rss_mib_by_minute[minute].append(int(status["VmRSS"].split()[0]) / 1024)
                frame_count += 1
            reports.close()
    print(
        f"{frame_count} frames; median resident MiB in each minute:",
        *(f"{np.median(rss_mib):.1f}" for rss_mib in rss_mib_by_minute),
    )


if __name__ == "__main__":
    measures = {
        "edges": measure_edge_error,
        "retunes": count_stale_reports,
        "rate": measure_frame_rate,
        "memory": measure_memory,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    measures[parser.parse_args().measure]()
