"""Publishes the reports as JSON over ZeroMQ."""

import fcntl
import re
import socket
import termios
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import zmq

from ..analysis import Analysis
from ..errors import OutputError
from ..report import Report
from . import Output
from .json_lines import encode_report

_FORMAT_VERSION = 1


@dataclass(frozen=True)
class PublisherConfig:
    queue_length: int = 1000  # reports for each subscriber: ZeroMQ's high-water mark
    subscriber_timeout_s: float = 1.0  # at startup
    linger_s: float = 1.0  # for the queued reports of a live source, at the end
    poll_interval_s: float = 0.02
    notice_delay_s: float = 5.0  # a longer wait is announced, so that it is not mistaken for a hang
    max_wait_s: float = 60.0  # without `is_cancelled`, because top_block.stop() cannot interrupt a wait
    real_time_tolerance: float = 0.05  # relative difference between a live stream's clock and the host's


def parse_endpoint(endpoint: str) -> str:
    """Return the validated address. ZeroMQ truncates ports to 16 bits, and deletes a file at an ipc path."""
    if endpoint.startswith("ipc://") and (name := endpoint.removeprefix("ipc://")):
        if Path(name).exists() and not Path(name).is_socket():
            raise OutputError(f"{name} exists and is not a socket; use another ipc path")
        return endpoint
    match = re.fullmatch(r"tcp://([^\s/]+):(\d{1,5})", endpoint)
    if not match or not 0 < int(match[2]) < 2**16:
        raise OutputError(f"'{endpoint}' is not an endpoint; write tcp://ADDRESS:PORT or ipc://PATH")
    return f"tcp://127.0.0.1:{match[2]}" if match[1] == "localhost" else endpoint


def _has_unread_bytes(file_descriptor: int) -> bool:
    try:
        return any(fcntl.ioctl(file_descriptor, termios.TIOCOUTQ, bytes(4)))
    except OSError:  # the subscriber has disconnected
        return False


class Publisher(Output):
    """Binds to `endpoint`, or connects to it if `connect` is true.

    If a subscriber's queue is full, a report is dropped if `is_live`, and otherwise waits until
    `is_cancelled()`. An `is_live` of None is inferred from the stream's speed. `warn` reports every loss.
    """

    def __init__(
        self,
        endpoint: str,
        sensor: str = "",
        connect: bool = False,
        is_live: bool | None = None,
        warn: Callable[[str], object] = print,
        is_cancelled: Callable[[], bool] | None = None,
        config: PublisherConfig | None = None,
    ) -> None:
        address, self._config = parse_endpoint(endpoint), config or PublisherConfig()
        self._endpoint, self._sensor, self._connect = endpoint, sensor or socket.gethostname(), connect
        self._is_live, self._warn, self._is_cancelled = is_live, warn, is_cancelled
        self._start_times_s: tuple[float, float] | None = None  # of the host and of the stream
        self._is_real_time = self._has_announced_wait = self._is_count_incomplete = False
        self._subscriber_count = self._dropped_count = self._unsubscribed_count = 0
        self._ipc_descriptors: set[int] = set()
        self._context = zmq.Context()
        # XPUB is compatible with PUB. It also receives the subscriptions, and can fail instead of dropping.
        self._socket = self._context.socket(zmq.XPUB)
        self._socket.set(zmq.XPUB_VERBOSER, 1)
        self._socket.set(zmq.XPUB_NODROP, 1)
        self._socket.sndhwm = self._config.queue_length
        self._socket.sndtimeo = 0
        self._socket.immediate = not is_live  # never wait for a collector that has disconnected
        self._socket.ipv6 = address.startswith("tcp://[")
        try:
            (self._socket.connect if connect else self._socket.bind)(address)
        except zmq.ZMQError as error:
            self._context.destroy(linger=0)
            remedy = "specify the collector's address" if connect else "use a local address and a free port"
            raise OutputError(
                f"cannot publish on {endpoint}: {zmq.strerror(error.errno)}; {remedy}"
            ) from None
        # Wait for a subscription: a short recording can end within the collector's reconnect interval.
        self._socket.poll(round(1e3 * self._config.subscriber_timeout_s))

    def write_analysis(self, analysis: Analysis) -> None:
        message = encode_report(analysis.report, version=_FORMAT_VERSION, sensor=self._sensor)
        self._measure_speed(analysis.report)
        if self._send_message(message):
            self._unsubscribed_count += not self._subscriber_count
        elif self._infer_is_live() or not self._wait_until(lambda: self._send_message(message)):
            self._drop_message(message)

    def _measure_speed(self, report: Report) -> None:
        host_start_s, stream_start_s = self._start_times_s = self._start_times_s or (
            time.monotonic(),
            report.time_s,
        )
        elapsed_s = time.monotonic() - host_start_s
        error_s = abs(report.time_s - stream_start_s - elapsed_s)
        self._is_real_time = report.dropped > 0 or error_s <= self._config.real_time_tolerance * elapsed_s

    def _infer_is_live(self) -> bool:
        """Decide only once, because waiting changes the stream's speed."""
        if self._is_live is None:
            self._is_live = self._is_real_time
        return self._is_live

    def _send_message(self, message: str) -> bool:
        """Return False, and send to no subscriber, if the queue of any is full."""
        while self._socket.poll(0):
            subscription = self._socket.recv(copy=False)
            self._subscriber_count += {b"\x01": 1, b"\x00": -1}.get(subscription.bytes[:1], 0)
            if self._endpoint.startswith("ipc://"):
                with suppress(zmq.ZMQError):  # the unsubscription at a disconnect has no source
                    self._ipc_descriptors.add(int(subscription.get(zmq.SRCFD)))
        try:
            self._socket.send_string(message)
        except zmq.Again:
            return False
        return True

    def _drop_message(self, message: str) -> None:
        if not self._dropped_count:
            self._warn(f"a subscriber of {self._endpoint} is too slow; dropping reports")
        self._dropped_count += 1
        if self._subscriber_count > 1:
            # Deliver to the others. ZeroMQ then skips the full queue without an error until it drains.
            self._is_count_incomplete = True
            self._socket.set(zmq.XPUB_NODROP, 0)
            self._socket.send_string(message)
            self._socket.set(zmq.XPUB_NODROP, 1)

    def _wait_until(self, predicate: Callable[[], bool]) -> bool:
        """Return False if the wait was cancelled or timed out. Later reports then do not wait."""
        config, start_s = self._config, time.monotonic()
        while not predicate():
            elapsed_s = time.monotonic() - start_s
            if self._is_cancelled() if self._is_cancelled else elapsed_s > config.max_wait_s:
                self._is_live = True
                return False
            if elapsed_s > config.notice_delay_s and not self._has_announced_wait:
                self._has_announced_wait = True
                self._warn(f"waiting for a slow subscriber of {self._endpoint}")
            time.sleep(config.poll_interval_s)
        return True

    def _is_ipc_drained(self) -> bool:
        """A busy ipc subscriber discards what it has not read from the kernel when the publisher closes."""
        time.sleep(self._config.poll_interval_s)  # lets ZeroMQ's I/O thread refill the kernel's buffer
        return not any(map(_has_unread_bytes, self._ipc_descriptors))

    def _flush_queues(self) -> bool:
        """Close the socket, and return whether every queued report was sent."""
        is_drained = self._infer_is_live() or self._wait_until(self._is_ipc_drained)
        is_live = self._infer_is_live()
        self._socket.close(linger=round(2e3 * self._config.linger_s) if is_live else -1)
        thread = threading.Thread(target=self._context.term, daemon=True)  # `term` cannot be cancelled
        thread.start()
        thread.join(self._config.linger_s)
        is_sent = not thread.is_alive() if is_live else self._wait_until(lambda: not thread.is_alive())
        return is_drained and is_sent

    def close(self) -> None:
        if self._unsubscribed_count and (self._connect or self._is_live is False):
            self._warn(f"{self._endpoint} had no subscriber for {self._unsubscribed_count} of the reports")
        if not self._flush_queues():
            self._warn(
                f"discarded up to {self._config.queue_length} reports still queued for {self._endpoint}"
            )
        if self._dropped_count:
            count = f"{'at least ' * self._is_count_incomplete}{self._dropped_count}"
            self._warn(f"dropped {count} of the reports for a slow subscriber of {self._endpoint}")
