"""Measures the throughput of each stage in isolation."""

import ctypes
import ctypes.util
import os
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import four_carriers
import numpy as np
from gnuradio.specsense import FrontEnd
from gnuradio.specsense.detection.extractor import BandExtractor
from gnuradio.specsense.detection.model import SegmentationModel
from numpy.typing import NDArray
from printing import print_heading, print_result

OTHER_RATES_MSPS = (2.048, 10, 19.5, 20, 25, 50, 56, 245.76, 250)


def _measure_min_time_s(function: Callable[[], object], repeat_count: int = 30) -> float:
    return min(timeit.repeat(function, number=1, repeat=repeat_count))


def _measure_fftw_msps() -> float:
    """Return the throughput of 4096-point FFTW transforms on cache-resident data."""
    fftw, pointer, batch_size = ctypes.CDLL(ctypes.util.find_library("fftw3f")), ctypes.c_void_p, 4
    fftw.fftwf_alloc_complex.restype = fftw.fftwf_plan_many_dft.restype = pointer
    source, target = (pointer(fftw.fftwf_alloc_complex(batch_size * 4096)) for _ in range(2))
    fft_size = ctypes.byref(ctypes.c_int(4096))
    plan = pointer(
        fftw.fftwf_plan_many_dft(1, fft_size, batch_size, source, None, 1, 4096, target, None, 1, 4096, -1, 0)
    )
    duration_s = _measure_min_time_s(lambda: [fftw.fftwf_execute(plan) for _ in range(600 // batch_size)])
    return 600 * 4096 / duration_s / 1e6


def _measure_front_end_msps(iq_pairs: NDArray, rate_msps: float) -> float:
    front_end = FrontEnd(rate_msps * 1e6)
    samples = np.resize(iq_pairs, (front_end.geometry.frame_samples, 2))
    return len(samples) / _measure_min_time_s(lambda: front_end.analyze(samples)) / 1e6


def _measure_parallel_front_end_msps(iq_pairs: NDArray, core_count: int, frame_count: int = 50) -> float:
    def analyze_frames(front_end: FrontEnd) -> None:
        for _ in range(frame_count):
            front_end.analyze(iq_pairs)

    front_ends, start_s = [FrontEnd(61.44e6) for _ in range(core_count)], time.perf_counter()
    with ThreadPoolExecutor(core_count) as pool:
        list(pool.map(analyze_frames, front_ends))
    return core_count * frame_count * len(iq_pairs) / (time.perf_counter() - start_s) / 1e6


def measure_stages() -> None:
    print_heading("Stages, on one core unless stated otherwise")
    iq_pairs, core_count = four_carriers.encode_frame(61_440, "ci16"), os.cpu_count() or 1
    fftw_msps, reference_msps = _measure_fftw_msps(), _measure_front_end_msps(iq_pairs, 61.44)
    print_result("FFTW alone, 4096 points", fftw_msps, "MS/s")
    print_result(
        "Front end at 61.44 MS/s", 100 * reference_msps / fftw_msps, "% of FFTW", f"{reference_msps:.0f} MS/s"
    )
    msps = _measure_parallel_front_end_msps(iq_pairs, core_count)
    print_result(f"Front end on {core_count} cores", msps / reference_msps, "x one core", f"{msps:.0f} MS/s")
    for rate_msps in OTHER_RATES_MSPS:
        msps = _measure_front_end_msps(iq_pairs, rate_msps)
        print_result(
            f"Front end at {rate_msps:g} MS/s", reference_msps / msps, "x time per sample", f"{msps:.0f} MS/s"
        )
    frame, model, extractor = FrontEnd(61.44e6).analyze(iq_pairs), SegmentationModel(), BandExtractor()
    scores = model.compute_scores(frame)
    print_result("Network", 1e3 * _measure_min_time_s(lambda: model.compute_scores(frame)), "ms per frame")
    extraction_s = _measure_min_time_s(lambda: extractor.extract_bands(frame, scores))
    print_result("Band extraction", 1e3 * extraction_s, "ms per frame")
