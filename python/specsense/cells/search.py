"""Cell search in the bands of one frame."""

import math
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..phy.raster import match_raster
from ..report import Band, Cell
from .acquisition import PssAcquisition, PssResult
from .channelizer import Channelizer
from .config import DEFAULT_SEARCH_CONFIG, CellSearchConfig
from .decoder import DecodeResult, decode_cells
from .monitor import SyncReference
from .pss import select_candidates
from .sync_signals import LTE, NR_15, NR_30, SyncSignal


@dataclass(frozen=True)
class SearchResult:
    cells: list[Cell] = field(default_factory=list)  # sorted by descending power
    references: list[SyncReference] = field(default_factory=list)  # one per technology


def _create_reference(signal: SyncSignal, result: DecodeResult, channel_khz: int) -> SyncReference:
    pci, sss = result.detection.pci, result.detection.sss
    return SyncReference(
        signal,
        pci,
        offset_hz=(channel_khz + result.cfo_khz) * 1e3,
        start_s=float(sss.starts[-1]) / signal.rate_khz / 1e3,
        half_frame=int((signal.sss[pci] @ sss.sequence[-1]).argmax()),
        repetition_count=len(sss.starts),
        drift=result.drift,
    )


def _create_cells(signal: SyncSignal, result: DecodeResult, center_hz: float, channel_khz: int) -> list[Cell]:
    """Convert `result`, which was decoded at `channel_khz` from `center_hz`, to report entries."""
    measured_hz = center_hz + (channel_khz + result.cfo_khz) * 1e3
    raster_hz, gscn = (
        match_raster(signal.technology, measured_hz, result.drift) if center_hz > 0 else (None, None)
    )
    return [
        Cell(
            pci=measurement.pci,
            technology=signal.technology,
            frequency_hz=round(measured_hz, -1),
            power_dbfs=round(10 * math.log10(measurement.sss_power), 1),
            snr_db=round(10 * math.log10(measurement.sss_power / measurement.noise_power), 1),
            spacing_hz=signal.spacing_khz * 1e3,
            duplex=measurement.duplex,
            raster_hz=raster_hz,
            gscn=gscn,
            error_ppm=round((raster_hz / measured_hz - 1) * 1e6, 2) if raster_hz else None,
        )
        for measurement in result.cells
    ]


def _search_band(
    acquisition: PssAcquisition, band: Band, center_hz: float, is_fast: bool, config: CellSearchConfig
) -> SearchResult:
    references = []

    def decode_first_match(pss_results: Iterator[PssResult]) -> list[Cell]:
        """Consume `pss_results` until an SSS confirms a peak."""
        for signal, peaks in pss_results:
            for peak in select_candidates(signal, peaks, config.pss):
                if acquisition.is_in_band(signal, peak.center_khz):
                    channel_khz = round(peak.center_khz)
                    samples = acquisition.channelizer.extract_channel(channel_khz, signal.rate_khz)
                    if result := decode_cells(signal, samples, peak, config):
                        references.append(_create_reference(signal, result, channel_khz))
                        return _create_cells(signal, result, center_hz, channel_khz)
        return []

    # An Unknown band has no bursts only if the segmenter scored it as cellular.
    is_exhaustive = not band.bursts
    search_nr, search_lte = acquisition.search_nr, acquisition.search_lte
    if is_fast:
        cells = decode_first_match(
            acquisition.search_nr_frame_fast() if band.label == "NR" else search_lte(False)
        )
    elif band.label == "NR":
        cells = decode_first_match(search_nr(is_exhaustive)) or decode_first_match(search_lte(False))
    else:
        cells = decode_first_match(search_lte(is_exhaustive)) or decode_first_match(search_nr(False))
    if cells:  # with dynamic spectrum sharing (DSS), the carrier also contains the other technology
        other_signals = (NR_15, NR_30) if cells[0].technology == "LTE" else (LTE,)
        cells += decode_first_match(
            result for signal in other_signals for result in acquisition.search_symbols(signal, 0, False)
        )
    return SearchResult(sorted(cells, key=lambda cell: -cell.power_dbfs), references)


def search_bands(
    samples: NDArray,
    sample_rate: float,
    center_hz: float,
    bands: Sequence[Band],
    fast_bands: Container[Band],
    config: CellSearchConfig,
) -> list[SearchResult]:
    """Return the cells of each band with their timing. The parameters are those of `find_cells`."""
    nyquist_hz = sample_rate / 2
    spans_hz = [
        (max(band.low_hz - center_hz, -nyquist_hz), min(band.high_hz - center_hz, nyquist_hz))
        for band in bands
    ]
    searchable_spans_hz = [(low, high) for low, high in spans_hz if high - low >= config.min_bandwidth_hz]
    results = [SearchResult() for _ in bands]
    if not searchable_spans_hz:
        return results
    tolerance_hz = config.edge_tolerance_khz * 1e3
    low_hz, high_hz = np.min(searchable_spans_hz) - tolerance_hz, np.max(searchable_spans_hz) + tolerance_hz
    channelizer = Channelizer.from_samples(samples, sample_rate, low_hz, high_hz)
    for index, (band, span_hz) in enumerate(zip(bands, spans_hz, strict=True)):
        if span_hz in searchable_spans_hz:
            acquisition = PssAcquisition(channelizer, sample_rate, center_hz, span_hz, band.cut, config)
            results[index] = _search_band(acquisition, band, center_hz, band in fast_bands, config)
    return results


def find_cells(
    samples: NDArray,
    sample_rate: float,
    center_hz: float,
    bands: Sequence[Band],
    brief: Container[Band] = (),
    *,
    config: CellSearchConfig = DEFAULT_SEARCH_CONFIG,
) -> list[list[Cell]]:
    """Return the LTE and NR cells of each band, sorted by descending power.

    `samples` are one frame, in any format that `analyze` accepts. `center_hz` is 0 when unknown. Bands in
    `brief` get only a fast search, for the technology of their label.
    """
    return [result.cells for result in search_bands(samples, sample_rate, center_hz, bands, brief, config)]
