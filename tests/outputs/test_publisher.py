import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

pytest.importorskip("gnuradio.gr")

import zmq
from factories import find_free_port, make_analysis, make_band, open_subscriber
from gnuradio.specsense.errors import OutputError
from gnuradio.specsense.outputs.publisher import Publisher, PublisherConfig


def test_publishers_connect_to_one_collector():
    with open_subscriber() as collector:
        endpoint = f"tcp://127.0.0.1:{collector.bind_to_random_port('tcp://127.0.0.1')}"
        publishers = [Publisher(endpoint, sensor, connect=True) for sensor in ("a", "")]
        received_sensors = set()
        for _ in range(500):  # a SUB socket sends its subscriptions only while it is polled
            for publisher in publishers:
                publisher.write_analysis(make_analysis(make_band()))
            while collector.poll(20):
                received_sensors.add(collector.recv_json()["sensor"])
            if len(received_sensors) == 2:
                break
        for publisher in publishers:
            publisher.close()
    assert received_sensors == {"a", socket.gethostname()}


def test_publisher_binds_only_to_specified_address():
    port = find_free_port()
    with closing(Publisher(f"tcp://localhost:{port}")) as publisher:
        assert publisher._socket.get(zmq.LAST_ENDPOINT) == f"tcp://127.0.0.1:{port}".encode()


@pytest.mark.parametrize("endpoint", ["5555", "", "tcp://:5555", "tcp://127.0.0.1", "tcp://127.0.0.1:70000"])
def test_publisher_rejects_endpoint_without_valid_address_and_port(endpoint):
    with pytest.raises(OutputError, match="not an endpoint"):
        Publisher(endpoint)


def test_publisher_rejects_ipc_path_of_regular_file(tmp_path):
    (tmp_path / "file").write_text("original content")
    with pytest.raises(OutputError, match="not a socket"):
        Publisher(f"ipc://{tmp_path}/file")
    assert (tmp_path / "file").read_text() == "original content"


REPORT_COUNT = 200
LARGE_SENSOR_NAME = "x" * 100_000  # the reports then exceed the kernel's socket buffers
CONFIG = PublisherConfig(queue_length=4, poll_interval_s=0.001, notice_delay_s=0.05, linger_s=0.2)


@contextmanager
def connect_subscriber(endpoint):
    with open_subscriber() as subscriber:
        subscriber.rcvhwm = 1
        subscriber.connect(endpoint)
        yield subscriber


@pytest.fixture
def endpoint():
    return f"tcp://127.0.0.1:{find_free_port()}"


def open_publisher(endpoint, warnings, config=CONFIG, **options):
    return Publisher(endpoint, LARGE_SENSOR_NAME, warn=warnings.append, config=config, **options)


def generate_analyses(**report_fields):
    analysis = make_analysis()
    for frame in range(REPORT_COUNT):
        yield replace(analysis, report=replace(analysis.report, frame=frame, time_s=frame, **report_fields))


def publish_reports(publisher):
    with closing(publisher):
        for analysis in generate_analyses():
            publisher.write_analysis(analysis)


@pytest.mark.parametrize("is_live", [False, None])
def test_publisher_waits_for_slow_subscriber_of_recording(endpoint, is_live):
    warnings = []
    with ThreadPoolExecutor() as executor, connect_subscriber(endpoint) as subscriber:
        future = executor.submit(publish_reports, open_publisher(endpoint, warnings, is_live=is_live))
        while not warnings and not future.done():
            time.sleep(0.01)
        assert [subscriber.recv_json()["frame"] for _ in range(REPORT_COUNT)] == list(range(REPORT_COUNT))
        future.result()
    assert warnings == [f"waiting for a slow subscriber of {endpoint}"]


@pytest.mark.parametrize(("is_live", "dropped_frame_count"), [(True, 0), (None, 1)])
def test_publisher_counts_dropped_reports_of_live_source(endpoint, is_live, dropped_frame_count):
    warnings, received_count = [], 0
    with (
        connect_subscriber(endpoint) as subscriber,
        closing(open_publisher(endpoint, warnings, is_live=is_live)) as publisher,
    ):
        for analysis in generate_analyses(dropped=dropped_frame_count):
            publisher.write_analysis(analysis)
        while subscriber.poll(500):
            received_count += bool(subscriber.recv())
    assert len(warnings) == 2 and "too slow" in warnings[0]
    assert int(re.match(r"dropped (\d+)", warnings[1])[1]) == REPORT_COUNT - received_count > 0


def test_publisher_delivers_live_reports_to_fast_subscriber_beside_stalled_one(endpoint):
    warnings = []
    with (
        connect_subscriber(endpoint),
        closing(open_publisher(endpoint, warnings, is_live=True)) as publisher,
        connect_subscriber(endpoint) as subscriber,
    ):
        while not subscriber.poll(20):  # until its subscription has arrived
            publisher.write_analysis(make_analysis(frame=REPORT_COUNT))
        for analysis in generate_analyses():
            publisher.write_analysis(analysis)
            while (frame := subscriber.recv_json()["frame"]) == REPORT_COUNT:
                pass
            assert frame == analysis.report.frame
    assert warnings[-1].startswith("dropped at least")


@pytest.mark.parametrize(
    "options", [{"is_cancelled": lambda: True}, {"config": replace(CONFIG, max_wait_s=0.02)}]
)
def test_publisher_reports_loss_after_cancellation_or_timeout(endpoint, options):
    warnings = []
    with connect_subscriber(endpoint):
        publish_reports(open_publisher(endpoint, warnings, is_live=False, **options))
    assert [warning.split()[0] for warning in warnings[-2:]] == ["discarded", "dropped"]


def test_publisher_counts_reports_of_recording_without_subscriber(endpoint):
    warnings = []
    publish_reports(
        open_publisher(endpoint, warnings, replace(CONFIG, subscriber_timeout_s=0), is_live=False)
    )
    assert warnings == [f"{endpoint} had no subscriber for {REPORT_COUNT} of the reports"]


def test_publisher_delivers_last_reports_to_slow_ipc_subscriber(tmp_path):
    endpoint, config = f"ipc://{tmp_path}/s", PublisherConfig(notice_delay_s=0.05)
    with ThreadPoolExecutor() as executor, connect_subscriber(endpoint) as subscriber:
        warnings = []
        publisher = Publisher(endpoint, is_live=False, warn=warnings.append, config=config)
        future = executor.submit(publish_reports, publisher)
        while not warnings and not future.done():
            time.sleep(0.01)
        assert [subscriber.recv_json()["frame"] for _ in range(REPORT_COUNT)] == list(range(REPORT_COUNT))
