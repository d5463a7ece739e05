from typing import Any

import numpy as np
from numpy.typing import NDArray

FRONT_END: dict[str, Any]

class Geometry:
    sample_rate: float
    window_size: int
    fft_size: int
    columns: int
    frame_samples: int
    min_samples: int
    def __init__(self, sample_rate: float) -> None: ...

class Frame:
    index: int
    first_sample: int
    time_s: float
    center_hz: float
    dropped: int
    rx_time: float | None
    sample_rate: float
    sample_count: int
    hops: int
    columns: int
    floor_dbfs: float
    clipped: float
    samples: NDArray[Any] | None
    image: NDArray[np.float32]
    power: NDArray[np.float32]
    spectrum: NDArray[np.float32]
    lags: NDArray[np.float32]
    def halt(self) -> None: ...

class FrontEnd:
    geometry: Geometry
    def __init__(self, sample_rate: float) -> None: ...
    def analyse(self, samples: NDArray[Any]) -> Frame: ...

class RowFft:
    def __init__(self, size: int) -> None: ...
    @staticmethod
    def takes(size: int) -> bool: ...
    def transform(self, values: NDArray[np.complex64], inverse: bool) -> None: ...
    def power(self, values: NDArray[np.complex64], inverse: bool) -> NDArray[np.float32]: ...
    def spectrum(self, samples: NDArray[Any], first: int, out: NDArray[np.complex64]) -> None: ...

class spectrogram:
    def __init__(
        self,
        sample_rate: float,
        center_freq: float = 0.0,
        type: str = "cf32",
        when_busy: str = "wait",
        length_tag: str = "packet_len",
        stale_frames: int = 0,
    ) -> None: ...
    def set_sample_rate(self, sample_rate: float) -> None: ...
    def set_center_freq(self, center_freq: float) -> None: ...
    def frames_dropped(self) -> int: ...
    def samples_skipped(self) -> int: ...
    def failure(self) -> str: ...

def wrap(value: object) -> Any: ...
def unwrap(message: Any) -> object: ...
