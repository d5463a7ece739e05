"""The text that the terminal table, the plot and the display share: headings, rows and captions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..intervals import Interval, compute_overlap
from ..report import MAX_CLIPPED_FRACTION, Band

HEADINGS = (
    "Signal", "Low (MHz)", "High (MHz)", "Bandwidth (MHz)", "Confidence", "Power (dBFS)", "SNR (dB)", "Duty",
    "Identity",
)  # fmt: skip
_POWER_COLUMN = HEADINGS.index("Power (dBFS)")

WARNING_SENTENCES = {
    "clipping": "The input is clipped, which creates false signals; lower the gain.",
    "noise_floor_change": "The noise floor changed at a constant gain; check the antenna and its cable, "
    "turn off any AGC, and look for a wideband jammer.",
    "spectrum_inverted": "The spectrum is inverted; swap I and Q.",
    "sample_rate_mismatch": "The sample rate does not match the signal's timing; correct it (--rate).",
    "frequency_offset": "The cells are off their channel raster; check the center frequency (--freq) and "
    "the receiver's clock.",
}


@dataclass(frozen=True)
class HintConfig:
    """The thresholds at which a hint about the input level is shown."""

    max_clipped_fraction: float = MAX_CLIPPED_FRACTION
    min_floor_dbfs: float = -130  # per column; below the quantization noise of a 16-bit ADC


class Caption(NamedTuple):
    band: Band
    center_mhz: float
    text: str


def _format_mhz(frequency_hz: float, band: Band) -> str:
    """Use enough decimals to resolve a tenth of the band's width, down to 100 Hz."""
    decimal_count = 2 + (band.width_hz < 100e3) + (band.width_hz < 20e3)
    return f"{frequency_hz / 1e6:z.{decimal_count}f}"


def _format_bandwidth(band: Band) -> str:
    """Return the channel bandwidth, or else the occupied bandwidth with the prefix "~"."""
    if band.cut:
        return "cut"
    return (
        f"{band.channel_hz / 1e6:g}" if band.channel_hz else f"~{_format_mhz(max(band.width_hz, 100), band)}"
    )


def _format_identity(band: Band) -> str:
    """A verified carrier shows its PCIs, so only the others need a mark."""
    if band.is_carrier:
        return band.identity or ("verified" if band.verified else "unverified")
    return ", ".join(filter(None, (band.identity, "inside carrier" if band.carrier_id else "")))


def is_calibrated(bands: Sequence[Band]) -> bool:
    return bool(bands) and all(band.power_dbm is not None for band in bands)


def format_table(bands: Sequence[Band]) -> tuple[list[str], list[tuple[str, ...]]]:
    """Return the headings, and a row for each band. Power is in dBm if every band has a calibration."""
    headings, is_dbm = list(HEADINGS), is_calibrated(bands)
    if is_dbm:
        headings[_POWER_COLUMN] = "Power (dBm)"
    return headings, [_format_row(band, is_dbm) for band in bands]


def _format_row(band: Band, is_dbm: bool) -> tuple[str, ...]:
    return (
        band.label,
        *(_format_mhz(edge_hz, band) for edge_hz in band.span_hz),
        _format_bandwidth(band),
        f"{band.emitter_confidence or band.confidence:.0%}",
        f"{band.power_dbm if is_dbm else band.power_dbfs:z.0f}",
        "" if band.snr_db is None else f"{band.snr_db:z.0f}",
        f"{band.duty:.0%}",
        _format_identity(band),
    )


def format_reference_gain(gain_db: float | None, bands: Sequence[Band]) -> str:
    """Return a sentence, or an empty string if no power in dBFS is shown or the gain is unknown."""
    if gain_db is None or not bands or is_calibrated(bands):
        return ""
    return f"Power is referred to a gain of {gain_db:g} dB."


def format_warnings(codes: Iterable[str], passband_hz: float | None) -> list[str]:
    """Return one sentence with the remedy for each warning code, and one for `passband_hz`."""
    sentences = [WARNING_SENTENCES.get(code, f"Warning: {code}.") for code in codes]
    if passband_hz:
        sentences.append(
            f"A centered plateau, {passband_hz / 1e6:.3g} MHz wide, was attributed to the receiver's filter; "
            "retune off center to check whether it is a signal."
        )
    return sentences


def format_frequency_label(has_center: bool) -> str:
    return "Frequency (MHz)" if has_center else "Frequency offset (MHz)"


def format_omitted_count(track_count: int) -> str:
    return f"The {track_count} oldest expired signals are omitted."


def _sort_by_priority(bands: Iterable[Band]) -> list[Band]:
    """Return carriers, then classified emitters, then other bands, each by descending bandwidth."""
    return sorted(bands, key=lambda band: (not band.is_carrier, not band.emitter, -band.width_hz))


def select_rows(bands: Iterable[Band], max_row_count: int) -> list[Band]:
    """Return the `max_row_count` bands of highest priority, in order of frequency."""
    return sorted(_sort_by_priority(bands)[:max_row_count], key=lambda band: band.low_hz)


def _list_caption_texts(band: Band) -> tuple[str, ...]:
    """Return the alternatives, from the most to the least detailed."""
    edges = " to ".join(_format_mhz(edge_hz, band) for edge_hz in band.span_hz)
    title = f"{band.label}, {band.identity}" if band.identity else band.label
    return f"{title}\n{edges}", f"{band.label}\n{edges}", f"{band.label}\n{band.identity}", f"{band.label}\n"


def arrange_captions(
    bands: Iterable[Band], low_mhz: float, high_mhz: float, character_count: float
) -> list[Caption]:
    """Position captions on an axis from `low_mhz` to `high_mhz` that is `character_count` characters wide.

    A caption is shortened, or omitted, if it would overlap one of higher priority.
    """
    captions = []
    occupied_spans: list[Interval] = []
    character_mhz = (high_mhz - low_mhz) / max(character_count, 1)
    for band in _sort_by_priority(bands):
        start_mhz, stop_mhz = max(band.low_hz / 1e6, low_mhz), min(band.high_hz / 1e6, high_mhz)
        for text in _list_caption_texts(band) if start_mhz < stop_mhz else ():
            radius_mhz = (max(map(len, text.splitlines())) + 1) * character_mhz / 2
            center_mhz = min(max((start_mhz + stop_mhz) / 2, low_mhz + radius_mhz), high_mhz - radius_mhz)
            span = center_mhz - radius_mhz, center_mhz + radius_mhz
            if not any(compute_overlap(span, other) for other in occupied_spans):
                occupied_spans.append(span)
                captions.append(Caption(band, center_mhz, text))
                break
    return captions
