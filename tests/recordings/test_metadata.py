"""Tuning, time and sample type, from filenames, sidecar files, WAV chunks and SigMF captures."""

import json
import math
import os
import struct

import numpy as np
import pytest
from gnuradio.specsense.errors import RecordingError
from gnuradio.specsense.recordings import open_recording
from gnuradio.specsense.recordings.reader import read_samples
from gnuradio.specsense.recordings.sigmf_writer import write_recording
from support import generate_noise

RATE, CENTER = 1_000_000, 806_000_000
START_NS = 1_767_268_800 * 10**9  # 2026-01-01T12:00:00Z
PAIRS = np.rint(300 * generate_noise(30_000).view("f4")).astype("<i2").reshape(-1, 2)
WEAK_BYTES = (PAIRS // 30).astype("i1")


def get_tuning(recording):
    return recording.captures[0].center_hz, recording.sample_rate


def write_zeros(path):
    path.write_bytes(bytes(1_000_000))
    return path


@pytest.mark.parametrize(
    ("extension", "value_type"),
    [
        ("C16", "i2"), ("c8", "i1"), ("uc8", "u1"), ("sc32", "i4"), ("complex", "f4"),
        ("complex16s", "i1"), ("complex16u", "u1"), ("complex32s", "i2"), ("complex32u", "u2"),
    ],
)  # fmt: skip
def test_raw_knows_extensions_of_inspectrum_and_urh(tmp_path, extension, value_type):
    assert open_recording(write_zeros(tmp_path / f"a.{extension}"), None, RATE).value_type == value_type


def test_raw_rejects_extension_of_real_samples(tmp_path):
    with pytest.raises(RecordingError, match="real-valued"):
        open_recording(write_zeros(tmp_path / "a.s16"), None, RATE)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("g001_433.92M_250k.cu8", (433.92e6, 250e3)),
        ("doorbell_868.3M_1024k.cs16", (868.3e6, 1024e3)),
        ("name-f8.060000e+08-s7.680000e+06-t20260101120000.cfile", (806e6, 7.68e6)),
        ("HackRF-20260101_120000-433_92MHz-2MSps-1_75MHz.complex16s", (433.92e6, 2e6)),
        ("RTL-SDR-20260101_120000-1_09GHz-250KSps.complex16u", (1.09e9, 250e3)),
        ("USRP-868_300MHz-2_048MSps-1MHz.complex", (868.3e6, 2.048e6)),
    ],
)
def test_raw_reads_tuning_from_name(tmp_path, name, expected):
    assert get_tuning(open_recording(write_zeros(tmp_path / name))) == expected


@pytest.mark.parametrize("name", ["nr_20M_15k.cf32", "lte_5M_7680k.cf32", "lte-20MHz-30.72MSps.cf32"])
def test_raw_does_not_read_bandwidth_as_center_frequency(tmp_path, name):
    assert get_tuning(open_recording(write_zeros(tmp_path / name), None, RATE)) == (0, RATE)


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("data_name", "text_name"), [("A.C16", "A.TXT"), ("a.c8", "a.txt")])
def test_portapack_reads_sidecar(tmp_path, encoding, data_name, text_name):
    text = f"center_frequency={CENTER}\r\nsample_rate = 500000\r\nlatitude=1.5\r\n"
    (tmp_path / text_name).write_text(text, encoding)
    assert get_tuning(open_recording(write_zeros(tmp_path / data_name))) == (CENTER, 500e3)


@pytest.mark.parametrize("line", ["center_frequency=433.92", "center_frequency=high", "sample_rate=250000"])
def test_portapack_rejects_invalid_value(tmp_path, line):
    (tmp_path / "A.TXT").write_text(f"sample_rate=500000\n{line}\n")
    with pytest.raises(RecordingError, match="line 2"):
        open_recording(write_zeros(tmp_path / "A.C16"))


def encode_chunk(chunk_id, content):
    return chunk_id + struct.pack("<I", len(content)) + content


def encode_auxi(center_hz):
    start = struct.pack("<8H", 2026, 1, 4, 1, 12, 0, 0, 250)
    return encode_chunk(b"auxi", struct.pack("<16s16xI128x", start, center_hz % 2**32))


def write_wav(path, values=PAIRS, header=b"", trailer=b"", data_size=None):
    size = 2 * values.itemsize
    header = encode_chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, RATE, RATE * size, size, 4 * size)) + header
    data = b"data" + struct.pack("<I", data_size or values.nbytes) + values.tobytes()
    path.write_bytes(encode_chunk(b"RIFF", b"WAVE" + header + data + trailer))
    return path


@pytest.mark.parametrize(
    ("name", "auxi_hz", "expected_hz", "warning"),
    [
        ("scs_15kHz_806000kHz", 0, CENTER, None),
        ("SDRSharp_20260101_120000Z_198kHz_IQ", 0, 198e3, None),
        ("HackRF-20260101_120000-433_92MHz-1MSps-1_75MHz", 0, 433.92e6, None),
        ("scs_15kHz", 0, 0, "ambiguous"),
        ("lte_1400kHz_806000kHz", 0, 0, "ambiguous"),
        ("lte_1400kHz", CENTER, CENTER, "auxi"),
        ("HDSDR_20260101_120000Z_806000kHz_RF", CENTER + 123, CENTER + 123, None),
        ("HDSDR_20260101_120000Z_5800000kHz_RF", 5_800_000_123, 5_800_000_123, None),
        ("HDSDR_20260101_120000Z_10489750kHz_RF", 10_489_750_000, 10_489_750_000, None),
    ],
)
def test_wav_selects_center_frequency(tmp_path, name, auxi_hz, expected_hz, warning):
    path = write_wav(tmp_path / f"{name}.wav", header=encode_auxi(auxi_hz))
    recording = open_recording(path)
    assert get_tuning(recording) == (expected_hz, RATE)
    assert [warning in message for message in recording.warnings] == [True] * bool(warning)
    assert open_recording(path, center_hz=1e9).warnings == []


def test_wav_reads_auxi_after_data_and_as_xml(tmp_path):
    xml = '<Definition RadioCenterFreq="5800000000" UTCSeconds="1767268800"/>'.encode("utf-16-le")
    (binary,) = open_recording(write_wav(tmp_path / "a.wav", trailer=encode_auxi(CENTER))).captures
    (text,) = open_recording(write_wav(tmp_path / "b.wav", header=encode_chunk(b"auxi", xml))).captures
    assert (binary.center_hz, binary.start_time_ns) == (CENTER, START_NS + 250_000_000)
    assert (text.center_hz, text.start_time_ns, binary.sample_count) == (5.8e9, START_NS, len(PAIRS))


@pytest.mark.parametrize("data_size", [0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFDB])
@pytest.mark.parametrize("actual_size", [PAIRS.nbytes, 3 * 2**30])
def test_wav_ignores_placeholder_size(tmp_path, data_size, actual_size):
    os.truncate(write_wav(tmp_path / "a.wav", data_size=data_size), 44 + actual_size)
    recording = open_recording(tmp_path / "a.wav")
    assert (recording.sample_count, recording.warnings) == (actual_size // 4, [])


def test_wav_reads_past_stale_size_with_warning(tmp_path):
    recording = open_recording(write_wav(tmp_path / "a.wav", data_size=16384))
    assert (recording.sample_count, len(recording.warnings)) == (len(PAIRS), 1)


def test_wav_rejects_signed_bytes_unless_format_selects_them(tmp_path):
    path = write_wav(tmp_path / "a.wav", WEAK_BYTES)
    with pytest.raises(RecordingError, match="appears to contain ci8"):
        open_recording(path)
    recording = open_recording(path, "ci8")
    assert (recording.value_type, recording.captures[0].first_byte, recording.warnings) == ("i1", 44, [])


def test_sigmf_rejects_data_of_another_type(tmp_path):
    write_recording(tmp_path / "a", WEAK_BYTES.view("u1"), RATE)
    with pytest.raises(RecordingError, match="appears to contain ci8"):
        open_recording(tmp_path / "a")


@pytest.mark.parametrize("format", ["cf32", "cf64", "cf32_be"])
def test_open_recording_rejects_random_bytes_as_floats(tmp_path, format):
    (tmp_path / "a.raw").write_bytes(np.random.default_rng(0).bytes(100_000))
    with pytest.raises(RecordingError, match="does not contain"):
        open_recording(tmp_path / "a.raw", format, RATE)


def open_segments(directory, *segments, content=None):
    """Open SigMF with a capture segment every 10 ms. The keys of `segments` omit the core: namespace."""
    write_recording(directory / "a", PAIRS[: 10_000 * len(segments)], RATE)
    metadata = json.loads((directory / "a.sigmf-meta").read_text())
    metadata["captures"] = [
        {
            key if ":" in key else f"core:{key}": value
            for key, value in ({"sample_start": 10_000 * index, "frequency": CENTER} | segment).items()
        }
        for index, segment in enumerate(segments)
    ]
    (directory / "a.sigmf-meta").write_text(json.dumps(metadata))
    if content:
        (directory / "a.sigmf-data").write_bytes(content)
    return open_recording(directory / "a")


def make_segment(seconds, **fields):
    return {"datetime": f"2026-01-01T12:00:{seconds}Z"} | fields


@pytest.mark.parametrize(
    ("first", "second", "is_contiguous"),
    [
        ({}, {}, True),
        (make_segment("00"), {}, True),
        ({}, {"global_index": 10_000}, True),
        ({"global_index": 5}, {"global_index": 10_005}, True),
        (make_segment("00.000"), make_segment("00.010"), True),
        (make_segment("00.000", global_index=0), make_segment("00.050", global_index=10_000), True),
        (make_segment("00.000", global_index=0), make_segment("30.000", global_index=10_000), False),
        (make_segment("00.000000"), make_segment("00.010020"), False),
        (make_segment("00"), make_segment("00"), False),
        ({}, make_segment("00"), False),
        ({}, {"global_index": 10_001}, False),
        ({}, {"frequency": 9e8}, False),
        ({"specsense:gain_db": 10}, {"specsense:gain_db": 20}, False),
    ],
)
def test_sigmf_joins_only_contiguous_captures(tmp_path, first, second, is_contiguous):
    actual = [capture.sample_count for capture in open_segments(tmp_path, first, second).captures]
    assert actual == ([20_000] if is_contiguous else [10_000, 10_000])


def test_sigmf_joins_captures_across_header_bytes(tmp_path):
    content = b"".join(b"abc" + chunk.tobytes() for chunk in np.split(PAIRS, 3))
    recording = open_segments(tmp_path, *[{"header_bytes": 3}] * 3, content=content)
    (capture,) = recording.captures
    with recording.open_data() as file:
        assert np.array_equal(read_samples(recording, file, capture, slice(9999, 30_000)), PAIRS[9999:])


@pytest.mark.parametrize("missing", [None, math.nan, math.inf, "NaN"])
def test_sigmf_takes_missing_frequency_from_adjacent_capture(tmp_path, missing):
    recording = open_segments(tmp_path, {"frequency": missing}, {}, make_segment("00", frequency=missing))
    assert ({capture.center_hz for capture in recording.captures}, len(recording.warnings)) == ({CENTER}, 1)
    assert open_segments(tmp_path, {"frequency": missing}).captures[0].center_hz == 0


@pytest.mark.parametrize(
    ("value", "expected_ns"),
    [
        ("2026-01-01T12:00:00.123456789Z", START_NS + 123_456_789),
        ("2026-01-01 12:00:00", START_NS),
        ("2026-01-01T13:00:00.5+01:00", START_NS + 500_000_000),
        ("2026-01-01T06:30:00-0530", START_NS),
        ("2026-13-01T12:00:00Z", None),
        ("1955-11-05T14:00:00Z", None),
        (4042322160, None),
    ],
)
def test_sigmf_parses_datetime_or_warns(tmp_path, value, expected_ns):
    recording = open_segments(tmp_path, {"datetime": value})
    assert (recording.captures[0].start_time_ns, bool(recording.warnings)) == (expected_ns, not expected_ns)


def test_sigmf_derives_start_time_from_global_index(tmp_path):
    recording = open_segments(tmp_path, make_segment("00"), {"global_index": 500_000})
    assert [capture.start_time_ns for capture in recording.captures] == [START_NS, START_NS + 500_000_000]
