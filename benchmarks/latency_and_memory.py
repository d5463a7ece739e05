"""Measures the startup time, report latency and resident memory of spectrum_sense.py."""

import itertools
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import four_carriers
import numpy as np
from gnuradio.specsense.geometry import FRAME_S
from printing import print_heading, print_result

_APP_COMMAND = [*four_carriers.APP_COMMAND, "--rate", "61.44e6", "--json"]
_CHUNKS_PER_FRAME = 20
_STALL_S = 3


@contextmanager
def _start_piped_app() -> Iterator[tuple[int, IO[bytes], IO[bytes]]]:
    """Yield the PID, stdin and stdout of an app that reads ci16 samples from stdin."""
    command = [*_APP_COMMAND, "-", "--format", "ci16"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin
        assert process.stdout
        yield process.pid, process.stdin, process.stdout
        process.communicate()


def _measure_startup_s(repeat_count: int) -> float:
    """Return the median time from process start to the report of a one-frame file."""
    durations_s = []
    with tempfile.TemporaryDirectory() as directory:
        path = four_carriers.write_frames(Path(directory, "1.ci16"), 61_440, 1)
        for _ in range(repeat_count):
            start_s = time.perf_counter()
            with subprocess.Popen([*_APP_COMMAND, path], stdout=subprocess.PIPE) as process:
                assert process.stdout
                next(process.stdout)
                durations_s.append(time.perf_counter() - start_s)
    return float(np.median(durations_s))


def _measure_latencies_ms(frame_count: int = 100, warmup_frame_count: int = 10) -> np.ndarray:
    """Return the time from each frame's last sample to its report. The warmup covers the cell searches."""
    frame, write_times_s = four_carriers.encode_frame(61_440, "ci16"), []
    with _start_piped_app() as (_, stdin, stdout):
        for _ in range(warmup_frame_count):
            stdin.write(frame.data)
            stdin.flush()
            next(stdout)

        def write_samples_in_real_time() -> None:
            start_s = time.perf_counter()
            for index, chunk in enumerate(np.split(frame, _CHUNKS_PER_FRAME) * frame_count):
                time.sleep(max(start_s + index * FRAME_S / _CHUNKS_PER_FRAME - time.perf_counter(), 0))
                write_times_s.append(time.perf_counter())
                stdin.write(chunk.data)
                stdin.flush()

        writer = threading.Thread(target=write_samples_in_real_time)
        writer.start()
        report_times_s = [time.perf_counter() for _ in itertools.islice(stdout, frame_count)]
        writer.join()
    return 1e3 * (np.array(report_times_s) - write_times_s[_CHUNKS_PER_FRAME - 1 :: _CHUNKS_PER_FRAME])


def _read_rss_mb(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1e3


def _measure_rss_mb(duration_s: float) -> list[float]:
    """Return the RSS after 1 s of samples, after the reader stalls, and after `duration_s` of samples."""
    frame = four_carriers.encode_frame(61_440, "ci16")
    initial_frame_count, frame_count = round(1 / FRAME_S), round(duration_s / FRAME_S)
    phases = ((initial_frame_count, 0), (0, _STALL_S), (frame_count - initial_frame_count, 0))
    with _start_piped_app() as (pid, stdin, stdout):

        def write_samples() -> None:
            stdin.writelines([frame.data] * frame_count)
            stdin.flush()

        writer = threading.Thread(target=write_samples)
        writer.start()
        rss_mb = []
        for report_count, stall_s in phases:
            for _ in range(report_count):
                next(stdout)
            time.sleep(stall_s)
            rss_mb.append(_read_rss_mb(pid))
        writer.join()
    return rss_mb


def measure_latency_and_memory(duration_s: float, repeat_count: int) -> None:
    print_heading("Latency and memory, ci16 at 61.44 MS/s")
    print_result("Startup to the report of a one-frame file", _measure_startup_s(repeat_count), "s")
    median_ms, p90_ms = np.percentile(_measure_latencies_ms(), (50, 90))
    print_result("Report latency, real-time pipe", median_ms, "ms, median", f"p90 {p90_ms:.1f} ms")
    initial_mb, stalled_mb, final_mb = _measure_rss_mb(duration_s)
    print_result("RSS after 1 s", initial_mb, "MB")
    print_result(f"RSS after a {_STALL_S} s reader stall", stalled_mb, "MB")
    print_result(f"RSS after {duration_s:g} s", final_mb, "MB")
