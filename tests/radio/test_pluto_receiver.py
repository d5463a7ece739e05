"""PlutoReceiver against the stand-in's variants of the board and of iiod."""

import errno
import threading
import time
import weakref
from contextlib import closing

import pytest
from gnuradio.specsense.errors import RadioError, SettingRejectedError
from gnuradio.specsense.radio.pluto_receiver import PlutoReceiver
from gnuradio.specsense.radio.request import RadioRequest
from gnuradio.specsense.radio.stand_in import BoardConfig, StandIn
from gnuradio.specsense.radio.sweep import Sweep

try:
    import adi  # noqa: F401
    import iio
except Exception as error:  # a missing libiio causes several exception types
    pytest.skip(f"cannot import pyadi-iio: {error}", allow_module_level=True)

RATE = 2.4e6


def open_receiver(server, sample_rate=RATE, notify=pytest.fail, **settings):
    return closing(PlutoReceiver(RadioRequest(server.uri, 1e9, sample_rate, 40, **settings), notify))


def capture_frame(receiver):
    return next(receiver.iterate_frames(threading.Event()))


def get_device_state(server):
    """The FIR's taps are excluded, because they cannot be unloaded."""
    return server.device.values | {"fir": "", "buffer_count": server.device.kernel_buffer_count}


def inject_write_error(server, attribute_name, value, error_number):
    write_attribute = server.device.write_attribute

    def write_or_fail(path, text):
        if path.endswith(attribute_name) and text == value:
            raise OSError(error_number, "injected")
        write_attribute(path, text)

    server.device.write_attribute = write_or_fail


def test_receiver_defaults_to_max_sample_rate_in_2r2t_mode():
    messages, board = [], BoardConfig(is_2r2t=True)
    with StandIn([], board=board) as server, open_receiver(server, None, messages.append) as receiver:
        frame = capture_frame(receiver)
    assert (frame.sample_rate, frame.usable_bandwidth_hz, len(frame.samples)) == (30.72e6, 28e6, 1_228_800)
    (message,) = messages
    assert "2r2t" in message


def test_receiver_rejects_sample_rate_above_2r2t_limit_and_restores_device():
    with StandIn([], board=BoardConfig(is_2r2t=True)) as server:
        expected = get_device_state(server)
        with pytest.raises(SettingRejectedError, match=r"to 30\.72 MS/s, not 40"):
            open_receiver(server, 40e6)
        assert get_device_state(server) == expected


@pytest.mark.parametrize(
    ("attribute_name", "value", "error_number", "expected_message"),
    [
        ("sampling_frequency", "2400000", errno.EINVAL, "rejected the receiver settings for 2.4 MS/s"),
        ("hardwaregain", "40.0", errno.EINVAL, "rejected a gain"),
        ("frequency", "1000000000", errno.EIO, "cannot connect"),
    ],
)
def test_receiver_restores_device_after_setup_error(attribute_name, value, error_number, expected_message):
    with StandIn([]) as server:
        expected = get_device_state(server)
        inject_write_error(server, attribute_name, value, error_number)
        with pytest.raises(RadioError, match=expected_message):
            open_receiver(server)
        assert get_device_state(server) == expected


def test_receiver_closes_context_before_reconnecting_to_restore(monkeypatch):
    """USB allows one context at a time."""
    contexts, open_counts, initialize_context = weakref.WeakSet(), [], iio.Context.__init__

    def count_open_contexts(context, uri):
        open_counts.append(len(contexts))
        initialize_context(context, uri)
        contexts.add(context)

    monkeypatch.setattr(iio.Context, "__init__", count_open_contexts)
    with StandIn([]) as server:
        inject_write_error(server, "frequency", "1000000000", errno.EIO)
        with pytest.raises(RadioError):
            open_receiver(server)
    assert open_counts == [0, 0]


def test_receiver_restores_device_after_reconnect_timeout():
    with StandIn([], fault="timeout") as server:
        expected = get_device_state(server)
        with (
            open_receiver(server, reconnect_s=0) as receiver,
            pytest.raises(RadioError, match="lost the link"),
        ):
            capture_frame(receiver)
        assert get_device_state(server) == expected


def test_receiver_keeps_settings_after_rejected_rate_command():
    messages = []
    with StandIn([]) as server, open_receiver(server, notify=messages.append) as receiver:
        expected = get_device_state(server)
        inject_write_error(server, "sampling_frequency", "5000000", errno.EINVAL)
        receiver.queue_command("rate", 5e6)
        assert (capture_frame(receiver).sample_rate, get_device_state(server)) == (RATE, expected)
    (message,) = messages
    assert "the rate command was ignored" in message


def test_receiver_restores_other_settings_if_one_is_rejected():
    messages = []
    with StandIn([]) as server:
        expected = get_device_state(server) | {"rx_lo": "1000000000"}
        with open_receiver(server, notify=messages.append):
            inject_write_error(server, "frequency", "2400000000", errno.EINVAL)
        assert get_device_state(server) == expected
    assert messages == ["could not restore the Pluto's settings (the Pluto rejected frequency = 2400000000)"]


@pytest.mark.parametrize(
    "board",
    [
        BoardConfig(has_decimator=False),
        BoardConfig(initial_sample_rate=520_999),
        BoardConfig(is_iiod_v1=True),
    ],
    ids=["no_decimator", "min_sample_rate", "iiod_v1"],
)
def test_receiver_captures_and_restores_device(board):
    with StandIn([], board=board) as server:
        expected = get_device_state(server)
        with open_receiver(server) as receiver:
            assert len(capture_frame(receiver).samples) == 96_000
        assert get_device_state(server) == expected


@pytest.mark.parametrize("is_iiod_v1", [False, True])
def test_receiver_does_not_modify_device_that_is_streaming(is_iiod_v1):
    with StandIn([], board=BoardConfig(is_iiod_v1=is_iiod_v1)) as server, open_receiver(server) as receiver:
        capture_frame(receiver)
        expected = get_device_state(server)
        with pytest.raises(RadioError, match="in use"):
            open_receiver(server, 3e6)
        assert get_device_state(server) == expected


@pytest.mark.parametrize("is_iiod_v1", [False, True])
def test_receiver_timestamps_frame_at_start_of_capture(is_iiod_v1):
    with StandIn([], board=BoardConfig(is_iiod_v1=is_iiod_v1)) as server, open_receiver(server) as receiver:
        capture_frame(receiver)
        time.sleep(0.2)
        server.device.write_attribute("iio:device0 INPUT voltage0 hardwaregain", "70")
        gain_change_time = time.time()
        frame = capture_frame(receiver)
    # iiod 1.0 captures the frame before the request, so it has the noise level of the earlier gain.
    assert (frame.samples.std() < 10) == (frame.unix_time < gain_change_time - 0.1) == is_iiod_v1


def test_receiver_sweep_steps_follow_narrower_usable_bandwidth():
    settings = {"sweep": Sweep(1000e6, 1003e6), "usable_bandwidth_hz": 1e6}
    with StandIn([]) as server, open_receiver(server, **settings) as receiver:
        assert receiver.centers_hz == [1000.375e6, 1001.125e6, 1001.875e6, 1002.625e6]
        assert capture_frame(receiver).usable_bandwidth_hz == 1e6
