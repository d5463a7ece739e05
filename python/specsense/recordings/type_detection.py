"""Detects a recording whose byte statistics contradict its declared sample type."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..errors import RecordingError
from ..samples import STREAM_TYPES, get_stream_type
from .raw import format_value_type, parse_value_type
from .recording import Recording


@dataclass(frozen=True)
class TypeDetectionConfig:
    probe_bytes: int = 16384  # read from the middle of the longest capture
    max_archive_probe_offset: int = 1 << 24  # in bytes; a seek decompresses all earlier data
    extreme_exponent_fraction: float = (
        0.25  # of the range; random bytes have many exponents in each such tail
    )
    min_nonzero_fraction: float = 0.25  # zero bytes are valid in every type
    min_value_count: int = 64  # unclipped values that a statistic needs
    max_exponent_range: int = 20  # of float32, from the 10th to the 90th percentile
    min_sign_fraction: float = 0.2  # of float32 values, for each sign
    min_byte_std_ratio: float = 2.0  # of int16, low byte to high byte
    max_high_byte_lsb: float = 32.0  # of int16, mean magnitude
    max_clipped_low_byte_fraction: float = 0.9  # of int16; more indicates clipped 8-bit values
    max_clipped_wide_fraction: float = 0.25  # of int16 or float32; more confirms the declared type
    max_8bit_magnitude_lsb: float = 24.0  # mean; uniformly distributed bytes give 64


DEFAULT_CONFIG = TypeDetectionConfig()


def _find_clipped_bytes(data: NDArray[np.uint8], value_type: np.dtype) -> NDArray[np.bool_]:
    """Mask the bytes of each value that equals the minimum or maximum of its channel, I or Q."""
    pairs = data.view(value_type).reshape(-1, 2)
    with np.errstate(invalid="ignore"):  # integers read as floats can be signaling NaNs
        is_clipped = (pairs == pairs.min(axis=0)) | (pairs == pairs.max(axis=0))
    return np.repeat(is_clipped.ravel(), value_type.itemsize)


def _find_idle_bytes(data: NDArray[np.uint8], is_clipped: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mask the most frequent unclipped 32-bit word, which is the level of any noise-free interval."""
    words = data.view("<u4")
    unique_words, counts = np.unique(words[~is_clipped[3::4]], return_counts=True)
    return np.repeat(np.isin(words, unique_words[counts.argsort()[-1:]]), words.itemsize)


def _is_float32(words: NDArray[np.uint32], config: TypeDetectionConfig) -> bool:
    """Float samples have both signs and a narrow range of exponents."""
    nonzero_words = words[words != 0]
    if len(nonzero_words) < config.min_value_count:
        return False
    low, high = np.percentile(nonzero_words >> 23 & 0xFF, (10, 90))
    negative_fraction = np.mean(words >> 31)
    has_both_signs = config.min_sign_fraction < negative_fraction < 1 - config.min_sign_fraction
    return bool(low > 0 and high - low < config.max_exponent_range and has_both_signs)


def _is_int16(byte_pairs: NDArray[np.int8], config: TypeDetectionConfig) -> bool:
    """The low and high bytes of int16 have different distributions; 8-bit I and Q have the same one."""
    if len(byte_pairs) < config.min_value_count:
        return False
    low, high = np.abs(byte_pairs.astype(float)).T
    return bool(low.std() > config.min_byte_std_ratio * high.std() and high.mean() < config.max_high_byte_lsb)


def _detect_8bit_type(data: NDArray[np.uint8], config: TypeDetectionConfig) -> str | None:
    """Return the type whose zero level the bytes are concentrated around."""
    if np.count_nonzero(data) < config.min_value_count:
        return None
    if np.abs(data.view(np.int8).astype(float)).mean() < config.max_8bit_magnitude_lsb:
        return "ci8"
    return "cu8" if np.abs(data - 127.5).mean() < config.max_8bit_magnitude_lsb else None


def detect_stream_type(
    data: NDArray[np.uint8], declared_type: np.dtype, config: TypeDetectionConfig = DEFAULT_CONFIG
) -> str | None:
    """Return the stream type that the statistics of `data` indicate, or None if they are inconclusive.

    Clipping creates two point masses that another type reads as a weak signal: the int8 limits 127 and -128
    are the uint8 values next to zero. Values that can be clipped under `declared_type` are therefore
    treated as censored, and excluded from the statistics.
    """
    if len(data) < config.probe_bytes or np.count_nonzero(data) < config.min_nonzero_fraction * len(data):
        return None
    # Clipped int16 is always excluded, so that an error message does not suggest ci8 or cf32 for it.
    is_clipped_int16 = _find_clipped_bytes(data, np.dtype("<i2"))
    is_clipped = _find_clipped_bytes(data, declared_type)
    if declared_type.itemsize > 1 and is_clipped.mean() > config.max_clipped_wide_fraction:
        return get_stream_type(declared_type)
    is_informative = ~(is_clipped_int16 | _find_idle_bytes(data, is_clipped))
    is_valid = is_informative & ~is_clipped
    if _is_float32(data.view("<u4")[is_valid[3::4]], config):  # byte 3 holds the sign and exponent
        return "cf32"
    # The high bytes of a weak int16 signal are 0 and 255, so only the low bytes show 8-bit clipping.
    is_int16_possible = (is_clipped & is_informative)[::2].mean() < (
        config.max_clipped_low_byte_fraction * is_informative[::2].mean()
    )
    if is_int16_possible and _is_int16(data.view(np.int8).reshape(-1, 2)[is_informative[::2]], config):
        return "ci16"
    # Even bytes that are all zero are the padding of a wider type.
    return _detect_8bit_type(data[is_valid], config) if data[::2].any() else None


def _is_implausible_float(data: NDArray[np.uint8], value_type: np.dtype, config: TypeDetectionConfig) -> bool:
    """Samples of any scale do not have both very large and very small exponents, but other bytes do."""
    limits = np.finfo(value_type)
    words = data[: len(data) // 16 * 16].view(value_type.str.replace("f", "u")).astype(np.uint64)
    max_exponent = 2**limits.nexp - 1  # denotes NaN and infinity
    exponents = (words[words != 0] >> np.uint64(limits.nmant)).astype(np.int64) & max_exponent
    exponents = exponents[exponents < max_exponent]
    if len(exponents) < config.min_value_count:
        return False
    low, high = np.percentile(exponents, (10, 90)) / max_exponent
    return bool(low < config.extreme_exponent_fraction and high > 1 - config.extreme_exponent_fraction)


def read_probe(recording: Recording, config: TypeDetectionConfig = DEFAULT_CONFIG) -> NDArray[np.uint8]:
    """Return up to `config.probe_bytes` of stored samples, without any header."""
    capture, sample_size = (
        max(recording.captures, key=lambda item: item.sample_count or 0),
        recording.sample_size,
    )
    offset = (capture.sample_count or 0) * sample_size // 2
    if recording.is_archive:
        offset = min(offset, config.max_archive_probe_offset)
    index, content = offset // 16 * 16 // sample_size, b""  # aligned for every sample type
    with recording.open_data() as file:
        while len(content) < config.probe_bytes and index < (capture.sample_count or 0):
            first_byte, sample_count = capture.locate_sample(index, sample_size)
            file.seek(first_byte)
            content += file.read(min(sample_count * sample_size, config.probe_bytes - len(content)))
            index += sample_count
    return np.frombuffer(content, np.uint8)


def check_sample_type(
    recording: Recording, format: str | None, config: TypeDetectionConfig = DEFAULT_CONFIG
) -> None:
    """Raise RecordingError if the data contradicts its stated type. `format` can force an integer type."""
    name, value_type, type_name = (
        recording.name,
        recording.value_type,
        format_value_type(recording.value_type),
    )
    if recording.is_type_reliable and format and parse_value_type(format) != value_type:
        raise RecordingError(f"{name} contains {type_name} samples, not {format}; omit --format")
    if recording.is_type_reliable or not recording.sample_count:
        return
    data = read_probe(recording, config)
    detected_type = (
        detect_stream_type(data, value_type, config) if value_type in STREAM_TYPES.values() else None
    )
    is_implausible = value_type.kind == "f" and _is_implausible_float(data, value_type, config)
    if detected_type and STREAM_TYPES[detected_type] != value_type:
        if format and not is_implausible:
            recording.warnings.append(
                f"{name} appears to contain {detected_type} samples, but is read as {format}"
            )
            return
        raise RecordingError(
            f"{name} appears to contain {detected_type} samples, not the stated {type_name}; "
            "specify the sample type with --format"
        )
    if is_implausible:
        raise RecordingError(
            f"{name} does not contain {type_name} samples: the values span the whole floating-point range; "
            "check its sample type and byte order"
        )
