"""The location, sample type and metadata of a recording."""

import sys
from bisect import bisect_right
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

NS_PER_S = 10**9


@dataclass
class Capture:
    """Samples that are contiguous in time, at one center frequency and gain."""

    first_byte: int
    sample_count: int | None  # None for a pipe
    center_hz: float = 0.0
    start_time_ns: int | None = None  # Unix time of the first sample
    gain_db: float | None = None
    # The sample index and byte offset at which the samples resume after each embedded header.
    continuations: list[tuple[int, int]] = field(default_factory=list)

    def locate_sample(self, index: int, sample_size: int) -> tuple[int, int]:
        """Return the byte offset of sample `index`, and the sample count up to the next header or the end."""
        position = bisect_right(self.continuations, index, key=lambda continuation: continuation[0])
        start, first_byte = self.continuations[position - 1] if position else (0, self.first_byte)
        stop = self.continuations[position][0] if position < len(self.continuations) else self.sample_count
        return first_byte + (index - start) * sample_size, (stop or 0) - index

    def append_segment(self, segment: "Capture", sample_size: int) -> None:
        sample_count = self.sample_count or 0
        if self.locate_sample(sample_count, sample_size)[0] != segment.first_byte:
            self.continuations.append((sample_count, segment.first_byte))
        self.sample_count = sample_count + (segment.sample_count or 0)


@dataclass
class Recording:
    data_path: Path | None  # None for standard input
    value_type: np.dtype  # of one I or Q value
    captures: list[Capture]
    sample_rate: float = 0.0
    member: str | None = None  # the name of the data file inside an archive
    meta_path: Path | None = None  # of SigMF metadata
    sidecar_path: Path | None = None  # of metadata in another format
    metadata: dict[str, Any] = field(default_factory=dict)  # SigMF metadata without null fields
    first_index: int = 0  # the index of the first sample in the SigMF metadata
    value_scale: float = 1.0  # the factor for integers that use fewer bits than `value_type` has
    is_type_reliable: bool = False  # the writer derived the stored type from the data
    # Opens a view of samples that are not stored as interleaved IQ in `data_path`.
    open_view: Callable[[], AbstractContextManager[Any]] | None = None
    warnings: list[str] = field(default_factory=list)
    center_warning: str | None = None  # applies only if the center frequency is not overridden

    @property
    def name(self) -> str:
        return str(self.meta_path or self.data_path or "standard input")

    @property
    def sample_size(self) -> int:
        return 2 * self.value_type.itemsize

    @property
    def sample_count(self) -> int | None:
        counts = [capture.sample_count for capture in self.captures if capture.sample_count is not None]
        return sum(counts) if counts else None

    @property
    def is_archive(self) -> bool:
        return self.member is not None

    @property
    def is_one_byte_range(self) -> bool:
        """True for a single capture that is stored in `data_path` as uninterrupted interleaved IQ."""
        return not self.open_view and len(self.captures) == 1 and not self.captures[0].continuations

    def open_data(self) -> AbstractContextManager[Any]:
        """Open the binary file that `Capture.first_byte` refers to."""
        if self.open_view:
            return self.open_view()
        return open(self.data_path or sys.stdin.fileno(), "rb", buffering=0, closefd=bool(self.data_path))
