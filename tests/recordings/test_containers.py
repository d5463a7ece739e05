"""Each container gives exactly the samples that were written, and no header is read as samples."""

import bz2
import gzip
import hashlib
import io
import json
import os
import pickle
import struct
import tarfile
import tracemalloc
import zipfile
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.io.wavfile
import sigmf
from factories import make_analysis, make_band
from gnuradio.specsense.errors import OutputError, RecordingError
from gnuradio.specsense.outputs.annotator import Annotator
from gnuradio.specsense.recordings import open_recording
from gnuradio.specsense.recordings.matlab import level5
from gnuradio.specsense.recordings.reader import CaptureReader, read_samples
from gnuradio.specsense.recordings.sigmf_writer import write_recording
from gnuradio.specsense.recordings.signatures import identify_prefix
from gnuradio.specsense.samples import to_complex
from gnuradio.specsense.tracking.tracker import SignalTracker
from support import generate_noise

RATE, CENTER = 1_000_000, 806_000_000
PAIRS = np.rint(300 * generate_noise(100_000).view("f4")).astype("<i2").reshape(-1, 2)
SAMPLES = to_complex(PAIRS)


def read_all_samples(recording):
    (capture,) = recording.captures
    with recording.open_data() as file:
        # Reading the second half first needs a seek in each direction.
        halves = slice(capture.sample_count // 2, capture.sample_count), slice(0, capture.sample_count // 2)
        second, first = (to_complex(read_samples(recording, file, capture, half)) for half in halves)
    return np.concatenate([first, second])


def assert_samples_equal(path, format=None, expected=SAMPLES):
    recording = open_recording(path, format, RATE)
    assert recording.warnings == []
    assert np.array_equal(read_all_samples(recording), expected)


def write_sdriq(path, bit_depth=16, timestamp=1_700_000_000_250):
    header = struct.pack("<IQQII", RATE, CENTER, timestamp, bit_depth, 0)
    values = PAIRS if bit_depth == 16 else PAIRS.astype("<i4") << 8
    path.write_bytes(header + struct.pack("<I", zlib.crc32(header)) + values.tobytes())


def write_npy(path, array=SAMPLES):
    with path.open("wb") as file:
        np.save(file, array)


def write_mat(path, variables=None, **options):
    with path.open("wb") as file:
        scipy.io.savemat(file, variables or {"fs": 1e6, "note": "text", "z": 1j, "x": SAMPLES}, **options)


def write_mat_hdf5(path):
    """MATLAB's layout of version 7.3: a 512-byte user block, and reversed dimensions."""
    with h5py.File(path, "w", userblock_size=512) as file:
        values = SAMPLES.astype("c16").view([("real", "f8"), ("imag", "f8")])
        file.create_dataset("x", data=values[None], compression="gzip")
        file["fs"] = [[1e6]]
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_archive(path, mode, sha512=False):
    write_recording(path.with_name("member"), PAIRS, RATE, CENTER)
    meta_path, data_path = (path.with_name(f"member.sigmf-{part}") for part in ("meta", "data"))
    if sha512:
        metadata = json.loads(meta_path.read_text())
        metadata["global"]["core:sha512"] = hashlib.sha512(PAIRS.tobytes()).hexdigest()
        meta_path.write_text(json.dumps(metadata))
    is_zip = isinstance(mode, int)
    with zipfile.ZipFile(path, "w", mode) if is_zip else tarfile.open(path, mode) as archive:
        for member in (meta_path, data_path):
            (archive.write if is_zip else archive.add)(member, f"a/{member.name}")
            member.unlink()


WRITERS = {
    "a.wav": lambda path: scipy.io.wavfile.write(path, RATE, PAIRS),
    "a.sdriq": write_sdriq,
    "24bit.sdriq": lambda path: write_sdriq(path, 24),
    "a.npy": write_npy,
    "planar.npy": lambda path: write_npy(path, np.ascontiguousarray(PAIRS.T)),
    "v6.mat": write_mat,
    "v7.mat": lambda path: write_mat(path, do_compression=True, oned_as="column"),
    "v73.mat": write_mat_hdf5,
    "a.sigmf": lambda path: write_archive(path, "w", sha512=True),
    "a.sigmf.gz": lambda path: write_archive(path, "w:gz"),
    "a.sigmf.xz": lambda path: write_archive(path, "w:xz"),
    "a.sigmf.zip": lambda path: write_archive(path, zipfile.ZIP_DEFLATED),
    "stored.sigmf.zip": lambda path: write_archive(path, zipfile.ZIP_STORED),
}


@pytest.mark.parametrize("name", WRITERS)
def test_open_recording_identifies_container_under_any_name(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_samples_equal(tmp_path / name)
    assert_samples_equal((tmp_path / name).rename(tmp_path / "renamed.cu8"))


@pytest.mark.parametrize("name", ["a.wav", "a.sdriq", "planar.npy", "a.sigmf.zip"])
def test_open_recording_skips_header_despite_format(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_samples_equal(tmp_path / name, "ci16")


@pytest.mark.parametrize("name", ["a.sdriq", "a.npy", "v7.mat"])
def test_open_recording_rejects_format_that_contradicts_stored_type(tmp_path, name):
    WRITERS[name](tmp_path / name)
    with pytest.raises(RecordingError, match="omit --format"):
        open_recording(tmp_path / name, "ci8", RATE)


@pytest.mark.parametrize("name", WRITERS)
def test_open_recording_reports_truncation(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    os.truncate(path, path.stat().st_size // 2 | 1)
    if name in ("a.wav", "a.sdriq", "24bit.sdriq", "a.npy"):
        assert "truncated" in open_recording(path, sample_rate=RATE).warnings[0]
    else:
        with pytest.raises(RecordingError, match="truncated"):
            open_recording(path, sample_rate=RATE)
    os.truncate(path, 20)
    with pytest.raises(RecordingError):
        open_recording(path, "ci16", RATE)


@pytest.mark.parametrize("name", [*(name for name in WRITERS if "sigmf" in name), "v7.mat"])
def test_open_recording_rejects_wrong_checksum(tmp_path, name):
    WRITERS[name](tmp_path / name)
    content = bytearray((tmp_path / name).read_bytes())
    content[len(content) * 3 // 4] ^= 0x55
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RecordingError, match="corrupt"):
        open_recording(tmp_path / name, sample_rate=RATE)


@pytest.mark.parametrize("name", WRITERS)
def test_annotator_describes_container_exactly_or_raises(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    original = open_recording(path, sample_rate=RATE)
    if name not in ("a.wav", "a.sdriq", "24bit.sdriq", "a.npy"):
        with pytest.raises(OutputError, match=r"archive|interleaved"):
            Annotator(original)
        assert list(tmp_path.iterdir()) == [path]
        return
    annotator = Annotator(original)
    annotator.write_analysis(make_analysis(make_band(), tracker=SignalTracker()))
    annotator.close()
    for source in (path, annotator.path):
        annotated = open_recording(source)
        assert annotated.metadata["annotations"]
        assert annotated.captures == original.captures
        assert np.array_equal(read_all_samples(annotated), SAMPLES)


@pytest.mark.parametrize("timestamp", [1_700_000_000, 1_700_000_000_000])
def test_sdriq_reads_tuning_and_time_in_either_unit(tmp_path, timestamp):
    write_sdriq(tmp_path / "a.sdriq", timestamp=timestamp)
    recording = open_recording(tmp_path / "a.sdriq")
    (capture,) = recording.captures
    assert (recording.sample_rate, capture.center_hz, capture.start_time_ns) == (RATE, CENTER, 17 * 10**17)


@pytest.mark.parametrize(
    ("array", "format"),
    [
        (SAMPLES.astype(">c16"), None),
        (SAMPLES[None], None),
        (PAIRS, None),
        (PAIRS.T, None),
        (np.asfortranarray(PAIRS), None),
        (SAMPLES.view("f4"), "cf32"),
    ],
)
def test_npy_reads_every_layout(tmp_path, array, format):
    write_npy(tmp_path / "a.npy", array)
    assert_samples_equal(tmp_path / "a.npy", format)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (SAMPLES.real, "real-valued"),
        (SAMPLES.reshape(-1, 2), "shape"),
        (PAIRS.reshape(-1, 2, 100), "shape"),
        (PAIRS.astype("i8"), "int64"),
        (np.array([{}], object), "object"),
    ],
)
def test_npy_rejects_other_arrays(tmp_path, array, message):
    write_npy(tmp_path / "a.npy", array)
    with pytest.raises(RecordingError, match=message):
        open_recording(tmp_path / "a.npy", sample_rate=RATE)


@pytest.mark.parametrize(
    ("variables", "options", "message"),
    [
        ({"tx": SAMPLES, "rx": SAMPLES}, {}, r"'tx' \(1x100000\), 'rx'"),
        ({"x": SAMPLES.reshape(-1, 2)}, {}, "50000x2"),
        ({"x": SAMPLES.real, "s": {"x": SAMPLES}}, {}, "has none"),
        ({"x": SAMPLES}, {"format": "4"}, "version 5"),
    ],
)
def test_matlab_rejects_file_without_single_complex_vector(tmp_path, variables, options, message):
    write_mat(tmp_path / "a.mat", variables, **options)
    with pytest.raises(RecordingError, match=message):
        open_recording(tmp_path / "a.mat", sample_rate=RATE)


@pytest.mark.parametrize(("version", "byte_order"), [("6.1_SOL2", ">"), ("7.4_GLNX86", "<")])
def test_matlab_agrees_with_scipy_on_files_from_matlab(version, byte_order):
    path = Path(scipy.io.__file__).parent / "matlab" / "tests" / "data" / f"testcomplex_{version}.mat"
    if not path.exists():
        pytest.skip("SciPy is installed without its test data")
    (variable,) = level5.list_complex_variables(path, 128, byte_order)
    actual = np.empty(max(variable.shape), complex)
    with variable.open_view() as view:
        view.readinto(actual)
    assert np.array_equal(actual, scipy.io.loadmat(path)["testcomplex"][0])


def test_matlab_converts_narrow_storage_types_without_scaling(tmp_path):
    def encode_element(element_type, content):
        return struct.pack("<II", element_type, len(content)) + content + bytes(-len(content) % 8)

    real, imag = PAIRS[:5001, 0], PAIRS[:5001, 1].astype("u1")
    fields = [(6, struct.pack("<II", 0x806, 0)), (5, struct.pack("<ii", 5001, 1)), (1, b"x")]
    matrix = b"".join(encode_element(*field) for field in [*fields, (3, real.tobytes()), (2, imag.tobytes())])
    path = tmp_path / "a.mat"
    path.write_bytes(b"MATLAB 5.0 MAT-file".ljust(124) + b"\x00\x01IM" + encode_element(14, matrix))
    assert_samples_equal(path, expected=scipy.io.loadmat(path)["x"][:, 0])


def test_matlab_streams_compressed_vector(tmp_path):
    write_mat(tmp_path / "a.mat", {"x": np.zeros(2_000_000, complex)}, do_compression=True)  # 32 MB
    tracemalloc.start()
    try:
        recording = open_recording(tmp_path / "a.mat", sample_rate=RATE)
        with recording.open_data() as file:
            read_samples(recording, file, recording.captures[0], slice(1_990_000, 2_000_000))
        assert tracemalloc.get_traced_memory()[1] < 10e6
    finally:
        tracemalloc.stop()


def test_sigmf_reads_archive_from_sigmf_library(tmp_path):
    write_recording(tmp_path / "a", PAIRS, RATE, CENTER)
    sigmf.sigmffile.fromfile(str(tmp_path / "a.sigmf-meta")).archive(str(tmp_path / "b.sigmf"))
    assert_samples_equal(tmp_path / "b")


def encode_npz():
    buffer = io.BytesIO()
    np.savez(buffer, x=SAMPLES)
    return buffer.getvalue()


FOREIGN_FILES = {
    "ZIP archive without": encode_npz,
    "gzip file": lambda: gzip.compress(PAIRS.tobytes()),
    "bzip2 file": lambda: bz2.compress(PAIRS.tobytes()),
    "pickle": lambda: pickle.dumps(SAMPLES),
    "Python pickle": lambda: pickle.dumps(SAMPLES, 2),
    "HDF5": lambda: b"\x89HDF\r\n\x1a\n" + PAIRS.tobytes(),
    "BLUE": lambda: b"BLUEEEEIEEEI" + PAIRS.tobytes(),
    "text file": lambda: b"I,Q\r\n" + b"0.125,-0.5\r\n" * 9000,
    "SigMF collection": lambda: json.dumps({"collection": {"core:streams": []}}).encode(),
}


@pytest.mark.parametrize("format", [None, "ci16"])
@pytest.mark.parametrize("message", FOREIGN_FILES)
def test_open_recording_rejects_unsupported_container_by_name(tmp_path, message, format):
    (tmp_path / "a.bin").write_bytes(FOREIGN_FILES[message]())
    with pytest.raises(RecordingError, match=message):
        open_recording(tmp_path / "a.bin", format, RATE)


@pytest.mark.parametrize("name", ["a.sigmf-collection", "a", "b.sigmf-meta"])
def test_open_recording_rejects_sigmf_collection(tmp_path, name):
    for filename in ("a.sigmf-collection", "b.sigmf-meta"):
        (tmp_path / filename).write_bytes(FOREIGN_FILES["SigMF collection"]())
    with pytest.raises(RecordingError, match="SigMF collection"):
        open_recording(tmp_path / name)


def test_sigmf_rejects_dataset_with_undeclared_header(tmp_path):
    write_recording(tmp_path / "a", SAMPLES, RATE)
    write_npy(tmp_path / "a.sigmf-data")
    with pytest.raises(RecordingError, match="NumPy"):
        open_recording(tmp_path / "a.sigmf-meta")


def test_capture_reader_rejects_header_that_arrives_in_fragments():
    recording, out = open_recording("-", "ci16", RATE), np.empty((1000, 2), "i2")
    read_end, write_end = os.pipe()
    with open(read_end, "rb", 0) as source, open(write_end, "wb", 0) as sink:
        reader = CaptureReader(recording, source, recording.captures[0])
        sink.write(b"RIFF\0\0")
        reader.read_into(out)
        sink.write(b"\0\0WAVEfmt ")
        with pytest.raises(RecordingError, match="standard input is a WAV file"):
            reader.read_into(out)


@pytest.mark.parametrize("mean", [0, 110, 124, 127.5])
def test_identify_prefix_accepts_8_bit_noise(mean):
    rng = np.random.default_rng(0)
    for std in np.repeat([0, 0.5, 3, 10, 40], 50):
        assert identify_prefix(rng.normal(mean, std, 512).astype(int).astype("u1").tobytes()) is None
