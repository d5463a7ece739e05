#!/usr/bin/env python3
"""Measure the cell identifier on synthetic scenes. docs/cells.md has the results."""

import argparse
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from gnuradio import blocks, gr, specsense
from gnuradio.specsense.analysis import Analysis
from gnuradio.specsense.cells.config import DEFAULT_SEARCH_CONFIG, DEFAULT_TRACKER_CONFIG
from gnuradio.specsense.cells.tracker import CellTracker
from gnuradio.specsense.classes import CARRIER_LABELS
from gnuradio.specsense.detection.extractor import BandExtractor
from gnuradio.specsense.detection.model import SegmentationModel
from gnuradio.specsense.geometry import FRAME_S
from gnuradio.specsense.phy.nr_downlink import SsbBurst
from gnuradio.specsense.phy.sequences import LTE_PCI_COUNT, NR_PCI_COUNT
from gnuradio.specsense.report import Band
from numpy.random import Generator
from specsense_train.labels import rasterize_truth
from specsense_train.metrics import MetricsAccumulator
from specsense_train.synth import field, interferers
from specsense_train.synth.channels import draw_channel
from specsense_train.synth.distributions import draw_bernoulli, draw_choice, draw_integer, draw_log_uniform
from specsense_train.synth.receiver import digitize_samples
from specsense_train.synth.single_cell import (
    FRAME_MS,
    KnownCarrier,
    create_band,
    find_band_cells,
    receive_emissions,
    render_carriers,
)


class Numerology(NamedTuple):
    label: str
    spacing_khz: int
    channel_bandwidths_mhz: tuple[float, ...]
    raster_hz: float  # a valid frequency for the synchronization signal


class FlowgraphResult(NamedTuple):
    wall_time_s: float
    cpu_time_s: float
    last_bands: tuple[Band, ...]


NUMEROLOGIES = {
    "LTE": Numerology("LTE", 15, (1.4, 3, 5, 10), 1842.5e6),
    "NR 15 kHz": Numerology("NR", 15, (5, 10), 2112.05e6),
    "NR 30 kHz": Numerology("NR", 30, (10, 15), 3512.64e6),
}
RATES_KHZ = {1.4: 1920, 3: 3840, 5: 7680, 10: 11_520, 15: 15_360}  # by channel bandwidth in MHz
WIDEBAND_RATE_KHZ = 61_440


def draw_known_carrier(
    rng: Generator, numerology: Numerology, snr_db: float, has_fading: bool, ssb_period_ms: int = 20
) -> KnownCarrier:
    """Draw one cell with one beam, any load, and an offset of up to 100 kHz from the center frequency."""
    pci_count = LTE_PCI_COUNT if numerology.label == "LTE" else NR_PCI_COUNT
    carrier = KnownCarrier(
        numerology.label,
        (draw_integer(rng, 0, pci_count - 1),),
        channel_mhz=draw_choice(rng, numerology.channel_bandwidths_mhz),
        spacing_khz=numerology.spacing_khz,
        offset_khz=rng.uniform(-100, 100),
        snr_db=snr_db,
        load=draw_choice(rng, (0, draw_log_uniform(rng, 0.01, 0.3), rng.uniform(0.3, 1), 1)),
        is_tdd=draw_bernoulli(rng, 0.4),
        channel=draw_channel(rng) if has_fading else None,
        clock_ppm=rng.uniform(-20, 20),
    )
    first_subcarrier = draw_integer(rng, 0, max(carrier.subcarrier_count - 240, 0))
    ssb_case = "A" if numerology.spacing_khz == 15 else "C"
    return replace(carrier, ssb=SsbBurst(ssb_case, first_subcarrier, ssb_period_ms))


def draw_center_frequency(rng: Generator, numerology: Numerology, carrier: KnownCarrier) -> float:
    """Draw a center frequency that puts the PSS on its raster, with up to 100 kHz of tuning error."""
    return numerology.raster_hz - carrier.sync_offset_khz * 1e3 + rng.uniform(-100e3, 100e3)


def _detect_pcis(
    rng: Generator, carrier: KnownCarrier, center_hz: float, model: SegmentationModel | None
) -> tuple[int, ...]:
    """Without `model`, search the true band with a frequency error of up to half a column."""
    rate_khz = RATES_KHZ[carrier.channel_mhz]
    samples = render_carriers(rate_khz, carrier, seed=rng)
    if model:
        (report,) = specsense.analyze(samples, rate_khz * 1e3, center_hz, model=model)
        return tuple(cell.pci for band in report.bands for cell in band.cells)
    band = replace(carrier, offset_khz=carrier.offset_khz + rng.uniform(-60, 60)).to_band(rate_khz, center_hz)
    return tuple(cell.pci for cell in find_band_cells(samples, rate_khz, band, center_hz))


def measure_detection_rate(args: argparse.Namespace) -> None:
    """Fraction of frames in which exactly the transmitted PCI is detected."""
    model = SegmentationModel(args.model) if args.network else None
    trial_count = args.trials or 200
    for has_fading in (False, True):
        for name, numerology in NUMEROLOGIES.items():
            columns, wrong_count = [], 0
            for snr_db in args.snr:
                correct_count = 0
                for trial in range(trial_count):
                    rng = np.random.default_rng([args.seed, trial])
                    carrier = draw_known_carrier(rng, numerology, snr_db, has_fading, args.period)
                    center_hz = draw_center_frequency(rng, numerology, carrier)
                    pcis = _detect_pcis(rng, carrier, 0.0 if args.untuned else center_hz, model)
                    correct_count += pcis == carrier.pcis
                    wrong_count += bool(set(pcis) - set(carrier.pcis))
                columns.append(f"{correct_count / trial_count:6.1%} at {snr_db:g} dB")
            channel_type = "fading" if has_fading else "AWGN"
            print(f"{name:10} {channel_type:6}  {'  '.join(columns)}  {wrong_count} wrong PCIs", flush=True)


def _generate_noncellular_bands(rng: Generator) -> Iterator[tuple[np.ndarray, int, Band]]:
    """Yield (samples, rate in kHz, band) for signals in non-cellular scenes, or for noise-only captures."""
    min_bandwidth_hz = DEFAULT_SEARCH_CONFIG.min_bandwidth_hz
    while True:
        rate_khz = draw_choice(rng, (1920, 3840, 7680, 7680, 11_520, 20_000))
        scene = field.generate_field_scene(
            rng, rate_khz, draw_choice(rng, (10, 20, 40, 40)), allow_cellular=False
        )
        spans_hz = {
            truth.span_hz for truth in scene.truth if truth.high_hz - truth.low_hz >= min_bandwidth_hz
        }
        for low_hz, high_hz in sorted(spans_hz)[:2] or [(-450 * rate_khz, 450 * rate_khz)]:
            # A carrier label selects the exhaustive search, which has the highest false-alarm rate.
            for label in CARRIER_LABELS:
                yield (
                    scene.samples,
                    rate_khz,
                    create_band(label, low_hz, high_hz, cut=draw_bernoulli(rng, 0.3)),
                )


def count_false_cells(args: argparse.Namespace) -> None:
    """False PCIs in noise and Unknown signals, and in carriers with one high-SNR cell."""
    rng, trial_count = np.random.default_rng(args.seed), args.trials or 2000
    inputs = _generate_noncellular_bands(rng)
    false_count = sum(len(find_band_cells(*next(inputs))) for _ in range(trial_count))
    print(f"{false_count} false cells in {trial_count} searches of noise and Unknown signals", flush=True)

    carrier_count, detected_count, false_count = trial_count // 4, 0, 0
    for _ in range(carrier_count):
        numerology = NUMEROLOGIES[draw_choice(rng, NUMEROLOGIES)]
        carrier = draw_known_carrier(
            rng, numerology, rng.uniform(25, 70), draw_bernoulli(rng, 0.6), draw_choice(rng, (5, 10, 20))
        )
        beams_db = tuple(-rng.uniform(0, 20, draw_choice(rng, (1, 4, 8))))
        carrier = replace(carrier, ssb=replace(carrier.ssb, beams_db=beams_db))
        rate_khz = RATES_KHZ[carrier.channel_mhz]
        samples = render_carriers(rate_khz, carrier, seed=rng)
        if draw_bernoulli(rng, 0.6):  # IQ imbalance, gain steps, clipping and quantization
            samples = digitize_samples(rng, samples, FRAME_MS, 0.01)
        # With a band offset, ambiguity peaks of the LTE PSS are tested before the true peak.
        error_khz = draw_choice(rng, (0, rng.uniform(-300, 300)))
        band = replace(carrier, offset_khz=carrier.offset_khz + error_khz).to_band(rate_khz)
        pcis = {cell.pci for cell in find_band_cells(samples, rate_khz, band)}
        detected_count += carrier.pcis[0] in pcis
        false_count += len(pcis - set(carrier.pcis))
    print(f"{false_count} false cells in {carrier_count} high-SNR carriers; {detected_count} PCIs detected")


def _time_search(samples: np.ndarray, band: Band, center_hz: float) -> str:
    """Return the median search time for 16-bit samples and the cell count, as text."""
    pairs = (samples.view(np.float32) * (30_000 / np.abs(samples).max())).astype(np.int16).reshape(-1, 2)
    durations_s = []
    for _ in range(7):
        start_s = time.perf_counter()
        cells = find_band_cells(pairs, WIDEBAND_RATE_KHZ, band, center_hz)
        durations_s.append(time.perf_counter() - start_s)
    return f"{np.median(durations_s) * 1e3:5.1f} ms, {len(cells)} cells"


def measure_search_time(args: argparse.Namespace) -> None:
    """Duration of one search at 61.44 MS/s, including the channelizer FFT."""
    rng = np.random.default_rng(args.seed)
    noise = receive_emissions(rng, WIDEBAND_RATE_KHZ, [])
    cases = (("LTE", 10), ("LTE", 20), ("NR 15 kHz", 20), ("NR 30 kHz", 20), ("NR 30 kHz", 50))
    for name, channel_mhz in cases:
        numerology = NUMEROLOGIES[name]
        carrier = KnownCarrier(
            numerology.label, (77,), channel_mhz=channel_mhz, spacing_khz=numerology.spacing_khz
        )
        center_hz = draw_center_frequency(rng, numerology, carrier)
        band = carrier.to_band(WIDEBAND_RATE_KHZ, center_hz)
        traffic_only = replace(carrier, label="NR", ssb=replace(carrier.ssb, beams_db=(None,)))
        with_pss, without_pss = (
            _time_search(render_carriers(WIDEBAND_RATE_KHZ, variant), band, center_hz)
            for variant in (carrier, traffic_only)
        )
        print(f"{name:10} {channel_mhz} MHz  {with_pss}   without PSS {without_pss}", flush=True)
    wifi_samples = receive_emissions(
        rng, WIDEBAND_RATE_KHZ, [(interferers.generate_wifi(rng, FRAME_MS, 16_560)[0], 0, 20)]
    )
    for name, samples in (("Wi-Fi", wifi_samples), ("Noise", noise)):
        print(f"{name:17}  {_time_search(samples, create_band('Unknown', 2.429e9, 2.445e9), 2.437e9)}")


def _run_flowgraph(path: str, frame_count: int, cells: bool, model: str | None) -> FlowgraphResult:
    """Loop the one-frame ci16 file at `path` until `frame_count` frames have been analyzed."""
    bands_per_frame: list[tuple[Band, ...]] = []
    flowgraph, source = gr.top_block(), blocks.file_source(4, path, True)
    spectrum_sense = specsense.spectrum_sense(
        WIDEBAND_RATE_KHZ * 1e3, 2.14e9, "ci16", model=model, cells=cells
    )
    completed = threading.Event()

    def store_bands(analysis: Analysis) -> None:
        bands_per_frame.append(analysis.report.bands)
        if len(bands_per_frame) == frame_count:
            completed.set()

    sink = specsense.analysis_sink(store_bands)
    flowgraph.connect(source, spectrum_sense)
    flowgraph.msg_connect(spectrum_sense, "analysis", sink, "analysis")
    wall_start_s, cpu_start_s = time.perf_counter(), time.process_time()
    flowgraph.start()
    completed.wait(300)
    wall_time_s, cpu_time_s = time.perf_counter() - wall_start_s, time.process_time() - cpu_start_s
    flowgraph.stop()
    flowgraph.wait()
    return FlowgraphResult(wall_time_s, cpu_time_s, bands_per_frame[frame_count - 1])


def measure_throughput(args: argparse.Namespace) -> None:
    """Flowgraph run time for four carriers at 61.44 MS/s, over one refresh interval."""
    carriers = [
        KnownCarrier("LTE", (11,), channel_mhz=20, offset_khz=-19_000, snr_db=15),
        KnownCarrier("LTE", (222,), channel_mhz=10, offset_khz=-3000, snr_db=15),
        KnownCarrier("NR", (333,), channel_mhz=10, offset_khz=8000, snr_db=15, load=0.8),
        KnownCarrier("NR", (444,), channel_mhz=15, spacing_khz=30, offset_khz=21_500, snr_db=15, load=0.8),
    ]
    pairs = (render_carriers(WIDEBAND_RATE_KHZ, *carriers).view(np.float32) * 8000).astype(np.int16)
    frame_count = round(DEFAULT_TRACKER_CONFIG.refresh_interval_s / FRAME_S)
    results: dict[bool, list[FlowgraphResult]] = {False: [], True: []}  # by the `cells` option
    with tempfile.NamedTemporaryFile() as file:
        pairs.tofile(file.name)
        for cells in (False, True) * (args.trials or 3):
            results[cells].append(_run_flowgraph(file.name, frame_count, cells, args.model))
    for name, attribute in (("Wall time", "wall_time_s"), ("CPU time", "cpu_time_s")):
        disabled_s, enabled_s = (
            min(getattr(result, attribute) for result in results[cells]) for cells in (False, True)
        )
        print(
            f"{name} for {frame_count} frames: {disabled_s:.2f} s without cell search, "
            f"{enabled_s:.2f} s with; {1 - disabled_s / enabled_s:.1%} lower throughput"
        )
    print("Decoded:", "; ".join(band.identity for band in results[True][-1].last_bands if band.cells))


def measure_carrier_accuracy(args: argparse.Namespace) -> None:
    """Carrier recall and false positives in frames of the `field` preset, without and with cell search."""
    model, accumulators = SegmentationModel(args.model), [MetricsAccumulator() for _ in range(3)]
    for trial in range(args.trials or 800):
        rng = np.random.default_rng([args.seed, trial])
        scene = field.generate_field_scene(rng, *field.draw_capture_format(rng))
        frame = specsense.FrontEnd(scene.sample_rate).analyze(scene.samples)
        scores = model.compute_scores(frame)
        report = BandExtractor().extract_bands(frame, scores)
        searched_bands = CellTracker().identify_cells(report, scene.samples).bands
        true_cells = {(truth.label, truth.facts.get("pci")) for truth in scene.truth}
        correct_bands = tuple(
            band
            for band in searched_bands
            if any((band.label, cell.pci) in true_cells for cell in band.cells)
        )
        true_classes = rasterize_truth(scene.truth, scene.sample_rate, frame.stft_frame_count, frame.columns)[
            0
        ]
        for accumulator, bands in zip(
            accumulators, (report.bands, searched_bands, correct_bands), strict=True
        ):
            accumulator.add_frame(scene.sample_rate, scene.truth, true_classes, scores.argmax(0), bands)
    without_search, with_search, with_correct_pci = (
        accumulator.compute_metrics() for accumulator in accumulators
    )
    print(f"{without_search['carriers']} carriers in {without_search['frames']} frames")
    for name, metrics in (("segmenter only", without_search), ("with cell search", with_search)):
        print(f"{name:16} {metrics['carriers_found']:.1%} detected, {metrics['phantoms']} false positives")
    print(f"{with_correct_pci['carriers_found']:.1%} detected with the correct PCI")


MODES = {
    "identity": measure_detection_rate,
    "false-cells": count_false_cells,
    "speed": measure_search_time,
    "throughput": measure_throughput,
    "accuracy": measure_carrier_accuracy,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name}: {function.__doc__}" for name, function in MODES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("mode", choices=MODES)
    parser.add_argument("--trials", type=int, help="number of trials (default: depends on the mode)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--model", help="ONNX segmenter (default: the bundled model)")
    group = parser.add_argument_group("identity")
    group.add_argument("--snr", type=float, nargs="+", default=[0, -6], help="in-band SNRs in dB")
    group.add_argument("--period", type=int, default=20, help="SSB period in ms; 40 gives one SSB per frame")
    group.add_argument("--untuned", action="store_true", help="search with an unknown center frequency")
    group.add_argument("--network", action="store_true", help="use the segmenter's band, not the true band")
    args = parser.parse_args()
    MODES[args.mode](args)


if __name__ == "__main__":
    main()
