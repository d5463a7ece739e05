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
    usable_bandwidth_hz: float
    gain_db: float | None
    capture: int
    stft_frame_count: int
    columns: int
    floor_dbfs: float
    clipped: float
    samples: NDArray[Any] | None
    image: NDArray[np.float32]
    power: NDArray[np.float32]
    spectrum: NDArray[np.float32]
    lags: NDArray[np.float32]
    def halt_stream(self) -> None: ...

class FrontEnd:
    geometry: Geometry
    def __init__(self, sample_rate: float) -> None: ...
    def analyze(self, samples: NDArray[Any]) -> Frame: ...

class RowFft:
    def __init__(self, size: int) -> None: ...
    @staticmethod
    def supports_size(size: int) -> bool: ...
    def transform_rows(self, values: NDArray[np.complex64], inverse: bool) -> None: ...
    def compute_power(self, values: NDArray[np.complex64], inverse: bool) -> NDArray[np.float32]: ...
    def compute_spectrum(self, samples: NDArray[Any], first: int, out: NDArray[np.complex64]) -> None: ...
