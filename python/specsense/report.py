"""The result types. docs/reports.md describes each field."""

from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

from .classes import CARRIER_LABELS
from .intervals import Interval

MAX_CLIPPED_FRACTION = 0.005  # of the I and Q values; above it a report has the warning "clipping"
_MAX_LISTED_PCIS = 3


@dataclass(frozen=True)
class Burst:
    start_s: float  # same time base as Report.time_s
    duration_s: float


@dataclass(frozen=True)
class Cell:
    """A cell whose synchronization signals were decoded. docs/cells.md describes each field."""

    pci: int
    technology: str = "LTE"  # or "NR"
    frequency_hz: float = 0.0  # measured center of the LTE carrier or the SSB, on the band edges' axis
    power_dbfs: float = 0.0  # of the SSS symbol
    snr_db: float = 0.0
    spacing_hz: float = 15e3
    duplex: str | None = None  # "FDD" or "TDD"; NR's PSS and SSS do not indicate it
    raster_hz: float | None = None  # the matching raster frequency; None if it is ambiguous
    gscn: int | None = None
    error_ppm: float | None = None  # positive when the receiver's clock is fast


@dataclass(frozen=True)
class Band:
    label: str
    low_hz: float
    high_hz: float
    confidence: float
    power_dbfs: float
    snr_db: float | None  # None if no noise is visible to compare with
    duty: float
    start_s: float
    duration_s: float
    channel_hz: float | None = None
    cut: bool = False
    bursts: tuple[Burst, ...] = ()
    cells: tuple[Cell, ...] = ()  # sorted by descending power
    shared: bool = False  # the carrier has both LTE and NR cells
    emitter: str | None = None
    emitter_confidence: float | None = None
    id: int | None = None  # of its track; None upstream of the signal tracker
    verified: bool = False  # a cell was decoded in this carrier
    carrier_id: int | None = None  # the id of the carrier that an Unknown signal lies inside
    power_dbm: float | None = None  # at the antenna; None without a calibration

    @property
    def span_hz(self) -> Interval:
        return self.low_hz, self.high_hz

    @property
    def width_hz(self) -> float:
        return self.high_hz - self.low_hz

    @property
    def center_hz(self) -> float:
        return (self.low_hz + self.high_hz) / 2

    @property
    def is_carrier(self) -> bool:
        return self.label in CARRIER_LABELS

    @property
    def identity(self) -> str:
        """The emitter name or the PCIs, formatted for a table or plot; empty if there are none."""
        if self.emitter or not self.cells:
            return self.emitter or ""
        pcis: dict[str, list[str]] = {}
        for cell in self.cells:
            pcis.setdefault(cell.technology, []).append(str(cell.pci))
        return " + ".join(
            f"{technology if len(pcis) > 1 else 'PCI'} {', '.join(values[:_MAX_LISTED_PCIS])}"
            + ", ..." * (len(values) > _MAX_LISTED_PCIS)
            for technology, values in pcis.items()
        )


@dataclass(frozen=True)
class Track:
    """A snapshot of one signal, aggregated over the frames in which it was detected."""

    id: int
    band: Band  # the best estimate of the edges, with time-averaged levels
    first_time_s: float
    last_time_s: float
    is_expired: bool = False
    merged_ids: tuple[int, ...] = ()  # tracks merged into this one by the latest update
    gain_db: float | None = None  # the reference gain of `band.power_dbfs`, the same for all tracks of a run
    is_spurious: bool = False  # an alias, IQ image or spur, which outputs omit; a later update may clear it
    is_detected: bool = True  # False if the latest update changed only `is_expired` or `is_spurious`


@dataclass(frozen=True)
class Report:
    frame: int
    time_s: float
    duration_s: float
    center_hz: float  # 0 when unknown
    sample_rate: float
    first_sample: int
    rx_time: float | None
    floor_dbfs: float
    clipped: float
    dropped: int
    bands: tuple[Band, ...]
    usable_bandwidth_hz: float | None = None  # None when the full sample rate is usable
    gain_db: float | None = None
    capture: int = 0  # index of the recording's capture; nothing carries over from one to the next
    warnings: tuple[str, ...] = ()
    passband_hz: float | None = None  # width of a centered plateau attributed to the receiver's filter
    # These fields are for later stages; `to_dict` omits them.
    candidates: tuple[Band, ...] = field(default=(), repr=False)  # possible carriers for the cell search
    spurious_bands: tuple[Band, ...] = field(default=(), repr=False)  # that the tracker removed from `bands`
    calibration_db: float | None = field(default=None, repr=False)  # dBm that give 0 dBFS at 0 dB gain

    @property
    def usable_span_hz(self) -> Interval:
        half_width = (self.usable_bandwidth_hz or self.sample_rate) / 2
        return self.center_hz - half_width, self.center_hz + half_width

    def convert_to_dbm(self, power_dbfs: float) -> float | None:
        """Return the level at the antenna. An unknown gain counts as 0 dB, so the calibration includes it."""
        if self.calibration_db is None:
            return None
        return round(power_dbfs + self.calibration_db - (self.gain_db or 0.0), 2)

    def restore_spurious_bands(self) -> "Report":
        """Return the report as it was upstream of the signal tracker, apart from the ids."""
        if not self.spurious_bands:
            return self
        bands = sorted((*self.bands, *self.spurious_bands), key=lambda band: band.low_hz)
        return replace(self, bands=tuple(bands), spurious_bands=())

    def to_dict(self) -> dict[str, Any]:
        """Return built-in dictionaries and lists, as in the JSON and PMT forms."""
        return to_builtin(self)


def to_builtin(value: Any) -> Any:
    # dataclasses.asdict deep-copies every number, which takes longer than band extraction.
    if isinstance(value, tuple):
        return [to_builtin(item) for item in value]
    if isinstance(value, float | int | str) or not is_dataclass(value):
        return value
    return {each.name: to_builtin(getattr(value, each.name)) for each in fields(value) if each.repr}
