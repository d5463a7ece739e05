"""Fixtures that use only public names, commands and file formats."""

import csv
import json
import runpy
import shutil
import socket
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

FIXTURE_DIRECTORY = Path(__file__).with_name("fixtures")
TIMEOUT_S = 180

# Absolute tolerances, by field name, that allow for a retrained model and improved estimators.
# Fields that are not listed must be equal.
FIELD_TOLERANCES = {
    "low_hz": 250e3,
    "high_hz": 250e3,
    "frequency_hz": 2e3,
    "error_ppm": 1,
    "floor_dbfs": 2,
    "power_dbfs": 2,
    "snr_db": 4,
    "confidence": 0.4,
    "duty": 0.15,
    "start_s": 0.7e-3,
    "duration_s": 0.7e-3,
    "arfcn": 50,
}


def get_field(record, name):
    return record[name] if isinstance(record, dict) else getattr(record, name)


def is_carrier(band):
    return get_field(band, "label") != "Unknown"


def select_matching_bands(actual_bands, expected_bands):
    """Return all carriers, then the Unknown band that is nearest to each expected Unknown band."""
    unknown_bands = [band for band in actual_bands if not is_carrier(band)]
    matches = [band for band in actual_bands if is_carrier(band)]
    for expected in expected_bands:
        if not is_carrier(expected) and unknown_bands:
            distances = [
                sum(abs(get_field(band, key) - expected[key]) for key in ("low_hz", "high_hz"))
                for band in unknown_bands
            ]
            matches.append(unknown_bands[np.argmin(distances)])
    return matches


def assert_fields_match(actual, expected, key=""):
    """Compare an object or JSON value with JSON. `actual` may have additional fields and Unknown bands."""
    if key in ("bands", "signals"):
        actual = select_matching_bands(actual, expected)
        expected = sorted(expected, key=lambda band: not is_carrier(band))
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_fields_match(get_field(actual, name), value, name)
    elif isinstance(expected, list):
        assert len(actual) == len(expected), f"{key}: {actual}"
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_fields_match(actual_item, expected_item)
    elif key in FIELD_TOLERANCES and expected is not None:
        assert actual == pytest.approx(expected, abs=FIELD_TOLERANCES[key]), key
    else:
        assert actual == expected, key


@pytest.fixture(scope="session")
def fixture_directory():
    return FIXTURE_DIRECTORY


@pytest.fixture(scope="session")
def checkout(pytestconfig):
    """The root directory of the checkout under test."""
    return pytestconfig.rootpath


@pytest.fixture(scope="session")
def assert_compatible():
    return assert_fields_match


@pytest.fixture
def expected_report():
    """The release's report for the recorded frame."""
    return json.loads((FIXTURE_DIRECTORY / "report.json").read_text())


@pytest.fixture(scope="session")
def frame_samples():
    """The recorded frame as int8 pairs: 20 ms at 12 MS/s, centered on 2140 MHz."""
    return np.fromfile(FIXTURE_DIRECTORY / "frame.sigmf-data", np.int8).reshape(-1, 2)


@pytest.fixture
def recording_path(tmp_path):
    """The metadata path of a writable copy of the recorded frame."""
    shutil.copyfile(FIXTURE_DIRECTORY / "frame.sigmf-data", tmp_path / "frame.sigmf-data")
    return shutil.copyfile(FIXTURE_DIRECTORY / "frame.sigmf-meta", tmp_path / "frame.sigmf-meta")


@pytest.fixture(scope="session")
def model_directory(tmp_path_factory):
    """The extracted models and checkpoints. The segmenter's LTE and NR outputs are swapped."""
    directory = tmp_path_factory.mktemp("models")
    with tarfile.open(FIXTURE_DIRECTORY / "models.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (directory / member.name).parent.mkdir(exist_ok=True)
            (directory / member.name).write_bytes(archive.extractfile(member).read())
    return directory


@pytest.fixture(scope="session")
def generate_device_samples():
    def generate_samples(name, seed=0):
        """Return 200 ms at 1 MS/s of one of the two devices that emitters.onnx classifies."""
        devices = {"Door bell": (2e-3, 11e-3, 0), "Car key": (6e-3, 17e-3, 120e3)}
        burst_s, period_s, deviation_hz = devices[name]
        time_s = np.arange(200_000) / 1e6
        rng = np.random.RandomState(seed)  # Unlike Generator, its output is fixed across NumPy versions.
        frequency_hz = 100e3 + deviation_hz * rng.choice([-1, 1], 10_000).repeat(20)
        is_active = time_s % period_s > period_s - burst_s
        noise = 0.01 * rng.standard_normal(2 * len(time_s)).view(complex)
        signal = 0.1 * is_active * np.exp(2j * np.pi * frequency_hz.cumsum() / 1e6)
        return (signal + noise).astype(np.complex64)

    return generate_samples


@pytest.fixture(scope="session")
def read_csv_rows():
    def read_rows(path):
        with path.open(newline="") as file:
            return list(csv.DictReader(file))

    return read_rows


@pytest.fixture
def run_app(checkout, tmp_path, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")

    def run_command(*arguments, status=0, stdin=b""):
        """Run spectrum_sense.py in tmp_path, check its exit status, and return (stdout, stderr)."""
        command = [sys.executable, checkout / "apps" / "spectrum_sense.py", *map(str, arguments)]
        process = subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True, timeout=TIMEOUT_S)
        assert process.returncode == status, process.stderr.decode()
        return process.stdout.decode(), process.stderr.decode()

    return run_command


@pytest.fixture
def collect_app_reports(run_app):
    def collect_reports(*arguments, **options):
        stdout, _ = run_app(*arguments, "--json", **options)
        return [json.loads(line) for line in stdout.splitlines()]

    return collect_reports


@pytest.fixture
def run_trainer(tmp_path, monkeypatch, capsys):
    torch = pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments, status=0):
        """Run specsense-train in tmp_path, check its exit status, and return stdout.

        It runs in this process, because each import of torch takes seconds.
        """
        monkeypatch.setattr(sys, "argv", ["specsense-train", *map(str, arguments)])
        monkeypatch.delitem(sys.modules, "specsense_train.__main__", raising=False)
        actual_status = 0
        try:
            runpy.run_module("specsense_train", run_name="__main__")
        except SystemExit as system_exit:
            actual_status = system_exit.code or 0
        stdout, stderr = capsys.readouterr()
        assert actual_status == status, stderr
        return stdout

    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    yield run_command
    torch.set_num_threads(thread_count)


@pytest.fixture
def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="session")
def start_stand_in():
    with ExitStack() as stack:

        def start_server(*options):
            """Start the stand-in with `options`, and return its loopback URI."""
            command = [sys.executable, "-m", "gnuradio.specsense.radio.stand_in", *map(str, options)]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(process.terminate)
            uri = process.stdout.readline().strip()
            assert uri.startswith("ip:127.0.0.1:")
            return uri

        yield start_server


@pytest.fixture(scope="session")
def stand_in_uri(start_stand_in):
    """A stand-in with a 3 MHz LTE carrier, PCI 77, at 806 MHz."""
    return start_stand_in("--signal", "LTE:806M:3M:25:77", "--link", "100M")


@pytest.fixture
def start_collector():
    import zmq

    def receive_message(subscriber):
        with subscriber:
            return subscriber.recv_json() if subscriber.poll(60_000) else None

    def start_subscriber(endpoint=None):
        """Connect to `endpoint`, or bind if it is None. Return (endpoint, future of the first message)."""
        subscriber = context.socket(zmq.SUB)
        subscriber.subscribe("")
        if endpoint:
            subscriber.connect(endpoint)
        else:
            endpoint = f"tcp://127.0.0.1:{subscriber.bind_to_random_port('tcp://127.0.0.1')}"
        return endpoint, executor.submit(receive_message, subscriber)

    with zmq.Context() as context, ThreadPoolExecutor() as executor:
        yield start_subscriber
