"""Each file format and sample type of the same signal must give the same bands."""

import json
import os
import struct
import tarfile

import numpy as np
import pytest
import scipy.io.wavfile
import scipy.signal
from gnuradio.specsense import analyze
from gnuradio.specsense.errors import RecordingError
from gnuradio.specsense.recordings import open_recording
from gnuradio.specsense.recordings.reader import read_samples
from gnuradio.specsense.samples import to_complex
from support import load_demo_pairs

RATE, CENTER = 30.72e6, 2.36e9


@pytest.fixture(scope="module")
def pairs():
    """10 ms of the demo's LTE carrier, decimated by 2, as [sample_count, 2] of int8."""
    shifted = to_complex(load_demo_pairs()[:614_400]) * np.resize([1, 1j, -1, -1j], 614_400)
    decimated = scipy.signal.resample(shifted, 307_200).astype(np.complex64)
    return np.rint(128 * decimated.view(np.float32)).astype(np.int8).reshape(-1, 2)


def analyze_recording(path, **overrides):
    recording, reports = open_recording(path, **overrides), []
    with recording.open_data() as file:
        for capture in recording.captures:
            samples = read_samples(recording, file, capture, slice(0, capture.sample_count))
            reports += analyze(samples, recording.sample_rate, capture.center_hz, cells=False)
    return reports


def assert_carrier_detected(reports, centers=(CENTER,)):
    assert [report.center_hz for report in reports] == list(centers)
    for report in reports:
        (band,) = (band for band in report.bands if band.label == "LTE")
        assert (band.low_hz - report.center_hz, band.width_hz) == pytest.approx((-12.64e6, 18e6), abs=60e3)


def write_sigmf_pair(base, content, datatype="ci8", captures=None, **fields):
    global_fields = {"core:datatype": datatype, "core:sample_rate": RATE, "core:version": "1.2.0"}
    metadata = {
        "global": global_fields | {f"core:{name}": value for name, value in fields.items()},
        "captures": captures or [{"core:sample_start": 0, "core:frequency": CENTER}],
        "annotations": [],
    }
    base.with_name(base.name + ".sigmf-data").write_bytes(content)
    meta = base.with_name(base.name + ".sigmf-meta")
    meta.write_text(json.dumps(metadata, indent=1))
    return meta


def convert_pairs(pairs, dtype_code):
    dtype = np.dtype(dtype_code)
    if dtype.kind == "f":
        return (pairs / 128).astype(dtype)
    return ((pairs.astype(np.int64) + 128 * (dtype.kind == "u")) << 8 * (dtype.itemsize - 1)).astype(dtype)


@pytest.mark.parametrize("byte_order", ["le", "be"])
@pytest.mark.parametrize("value_type", ["f64", "f32", "i32", "u32", "i16", "u16", "i8", "u8"])
def test_sigmf_reads_every_complex_datatype(tmp_path, pairs, value_type, byte_order):
    content = convert_pairs(
        pairs, f"{'<' if byte_order == 'le' else '>'}{value_type[0]}{int(value_type[1:]) // 8}"
    ).tobytes()
    reports = analyze_recording(write_sigmf_pair(tmp_path / "a", content, f"c{value_type}_{byte_order}"))
    assert_carrier_detected(reports)
    assert reports[0].floor_dbfs == pytest.approx(analyze(pairs, RATE)[0].floor_dbfs, abs=0.3)


@pytest.mark.parametrize("name", ["Größe 1.5.sigmf-meta", "Größe 1.5.sigmf-data", "Größe 1.5"])
def test_sigmf_opens_by_any_name_and_ignores_incomplete_sample(tmp_path, pairs, name):
    write_sigmf_pair(tmp_path / "Größe 1.5", pairs.tobytes()[:-1])
    assert_carrier_detected(analyze_recording(tmp_path / name))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_sigmf_reads_windows_encodings_and_uppercase_names(tmp_path, pairs, encoding):
    meta = write_sigmf_pair(tmp_path / "a", pairs.tobytes(), "CI8", sample_rate="30.72e6", offset=None)
    (tmp_path / "B.SIGMF-META").write_text(meta.read_text(), encoding, newline="\r\n")
    meta.with_suffix(".sigmf-data").rename(tmp_path / "B.SIGMF-DATA")
    assert_carrier_detected(analyze_recording(tmp_path / "B.SIGMF-META"))


@pytest.mark.parametrize(("suffix", "mode"), [(".sigmf", "w"), (".sigmf.gz", "w:gz")])
def test_sigmf_reads_archives(tmp_path, pairs, suffix, mode):
    meta = write_sigmf_pair(tmp_path / "a", pairs.tobytes())
    with tarfile.open(tmp_path / f"b{suffix}", mode) as archive:
        for path in (meta, meta.with_suffix(".sigmf-data")):
            archive.add(path, f"b/{path.name}")
    assert_carrier_detected(analyze_recording(tmp_path / f"b{suffix}"))


def test_sigmf_reads_captures_with_header_bytes_and_offset(tmp_path, pairs):
    captures = [
        {"core:sample_start": 500 + index * len(pairs), "core:frequency": center, "core:header_bytes": 3}
        for index, center in enumerate((8e8, 18e8))
    ]
    meta = write_sigmf_pair(
        tmp_path / "a",
        2 * (b"abc" + pairs.tobytes()) + b"end",
        captures=captures,
        offset=500,
        trailing_bytes=3,
    )
    reports = analyze_recording(meta)
    assert_carrier_detected(reports, (8e8, 18e8))
    assert [report.duration_s for report in reports] == [0.01, 0.01]


@pytest.mark.parametrize(
    ("suffix", "dtype_code"),
    [(".cfile", "f4"), (".CF32", "f4"), (".cs16", "i2"), (".cs8", "i1"), (".cu8", "u1")],
)
def test_raw_takes_sample_type_from_extension(tmp_path, pairs, suffix, dtype_code):
    convert_pairs(pairs, dtype_code).tofile(tmp_path / f"a{suffix}")
    assert_carrier_detected(analyze_recording(tmp_path / f"a{suffix}", sample_rate=RATE, center_hz=CENTER))


@pytest.mark.parametrize("dtype_code", ["u1", "i2", "f4"])
def test_wav_takes_center_frequency_from_filename(tmp_path, pairs, dtype_code):
    path = tmp_path / "SDRSharp_20260101_120000Z_2360000kHz_IQ.WAV"
    scipy.io.wavfile.write(path, round(RATE), convert_pairs(pairs, dtype_code))
    assert_carrier_detected(analyze_recording(path))


def encode_chunk(name, content, size=None):
    return (
        name + struct.pack("<I", len(content) if size is None else size) + content + bytes(len(content) % 2)
    )


def encode_format_chunk(channels=2, bits=16, encoding=1, extension=b""):
    block_align = channels * bits // 8
    fields = struct.pack(
        "<HHIIHH", encoding, channels, round(RATE), round(RATE) * block_align, block_align, bits
    )
    return encode_chunk(b"fmt ", fields + extension)


@pytest.mark.parametrize("variant", ["auxi", "extensible", "rf64", "unfinished", "streamed", "truncated"])
def test_wav_reads_header_variants(tmp_path, pairs, variant):
    content = convert_pairs(pairs, "i2").tobytes()
    auxi = encode_chunk(b"auxi", struct.pack("<H30xI", 2026, round(CENTER)) + bytes(129))
    sizes = {"rf64": 2**32 - 1, "unfinished": 0, "streamed": 2**32 - 1, "truncated": 2 * len(content)}
    body = encode_format_chunk() + auxi + encode_chunk(b"data", content, sizes.get(variant))
    if variant == "extensible":
        body = (
            encode_format_chunk(encoding=0xFFFE, extension=struct.pack("<HHIH14x", 22, 16, 3, 1)) + body[24:]
        )
    if variant == "rf64":
        body = encode_chunk(b"ds64", struct.pack("<QQQI", 0, len(content), len(pairs), 0)) + body
    if variant in ("auxi", "rf64"):
        body += encode_chunk(b"LIST", bytes(40_000))
    path = tmp_path / "lte_20MHz.wav"
    path.write_bytes(encode_chunk(b"RF64" if variant == "rf64" else b"RIFF", b"WAVE" + body))
    recording = open_recording(path)
    assert (recording.sample_count, bool(recording.warnings)) == (len(pairs), variant == "truncated")
    assert_carrier_detected(analyze_recording(path))


def test_wav_ignores_overflowed_size_above_4_gib(tmp_path):
    path = tmp_path / "01-Jan-2026 120000.000 806.000MHz.wav"
    path.write_bytes(
        encode_chunk(b"RIFF", b"WAVE" + encode_format_chunk() + encode_chunk(b"data", b"", 4000))
    )
    os.truncate(path, 44 + 2**32 + 4000)
    (capture,) = open_recording(path).captures
    assert (capture.sample_count, capture.center_hz) == (2**30 + 1000, 806e6)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        (encode_format_chunk(channels=1), "two channels"),
        (encode_format_chunk(bits=24), "24-bit"),
        (b"", "invalid WAV header"),
    ],
)
def test_wav_rejects_unsupported_format(tmp_path, header, message):
    (tmp_path / "a.wav").write_bytes(
        encode_chunk(b"RIFF", b"WAVE" + header + encode_chunk(b"data", bytes(600_000)))
    )
    with pytest.raises(RecordingError, match=message):
        open_recording(tmp_path / "a.wav")


@pytest.mark.parametrize("scale", [1e-30, 1e-9, 32768, 1e30])
def test_raw_reads_floats_at_any_scale(tmp_path, pairs, scale):
    (convert_pairs(pairs, "f4") * np.float32(scale)).tofile(tmp_path / "a.cf32")
    assert_carrier_detected(analyze_recording(tmp_path / "a.cf32", sample_rate=RATE, center_hz=CENTER))


def test_raw_parses_gqrx_filename(tmp_path, pairs):
    path = tmp_path / "gqrx_20260101_120000_2360000000_30720000_fc.raw"
    convert_pairs(pairs, "f4").tofile(path)
    assert_carrier_detected(analyze_recording(path))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"datatype": "ri16_le"}, "real-valued"),
        ({"num_channels": 2}, "2 channels"),
        ({"sample_rate": "fast"}, "not a number"),
        ({"sample_rate": 30.72}, "30.72e6"),
        ({"captures": [{"core:sample_start": 0}, {"core:sample_start": 10**9}]}, "truncated"),
    ],
)
def test_sigmf_rejects_invalid_metadata(tmp_path, pairs, fields, message):
    with pytest.raises(ValueError, match=message):  # the C++ front end validates the sample rate
        open_recording(write_sigmf_pair(tmp_path / "a", pairs.tobytes(), **fields))


@pytest.mark.parametrize(
    ("name", "rate", "center"),
    [
        ("julia_cf32", 61.44e6, 1e9),
        ("libsigmf_v001_ci16", None, 440e6),
        ("sdrangel_v002_ci32", 7.68e6, 763.45e6),
        ("iqengine_multicapture_cf32", None, 512),
    ],
)
def test_sigmf_reads_third_party_metadata(tmp_path, captures, name, rate, center):
    meta = tmp_path / "a.sigmf-meta"
    meta.write_bytes((captures / "other-tools" / f"{name}.sigmf-meta").read_bytes())
    meta.with_suffix(".sigmf-data").write_bytes(bytes(2_000_000))
    recording = open_recording(meta, sample_rate=None if rate else 1e6)
    assert (recording.sample_rate, recording.captures[-1].center_hz) == (rate or 1e6, center)
