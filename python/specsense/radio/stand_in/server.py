"""Server for the text protocol of iiod 0.x and 1.0, with rate limiting and fault injection."""

import errno
import socketserver
import threading
import time
from collections.abc import Iterable
from contextlib import suppress

from .buffers import SAMPLE_BYTES, BlockQueue
from .device import BoardConfig, Device
from .signals import DEFAULT_SIGNALS, Signal

FAULTS = ("close", "timeout", "stall")
_CHUNK_BYTES = 2**18
_MAX_BLOCK_SAMPLES = 2**24


class StandIn(socketserver.ThreadingTCPServer):
    """A context manager that serves on a background thread, at `uri`. A `port` of 0 selects a free port.

    `link_rate` is in bytes/s. `fault`, one of FAULTS, is injected into one transfer after `fault_after`
    buffers have been sent.
    """

    allow_reuse_address = daemon_threads = True

    def __init__(
        self,
        signals: Iterable[Signal] = DEFAULT_SIGNALS,
        port: int = 0,
        ad9363_mode: bool = False,
        link_rate: float = float("inf"),
        fault: str | None = None,
        fault_after: int = 0,
        board: BoardConfig | None = None,
    ) -> None:
        super().__init__(("127.0.0.1", port), _Connection)
        self.uri = f"ip:127.0.0.1:{self.server_address[1]}"
        self.signals, self.device, self.link_rate = tuple(signals), Device(ad9363_mode, board), link_rate
        self.fault, self.fault_after = fault, fault_after
        self.buffers_sent = 0
        self.buffer_lock = threading.Lock()  # held by the first client that opens a buffer

    def __enter__(self) -> "StandIn":
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Connection(socketserver.StreamRequestHandler):
    server: StandIn
    disable_nagle_algorithm = True
    _queue: BlockQueue | None = None
    _has_buffer_lock = False

    def handle(self) -> None:
        try:
            with suppress(ConnectionError):
                for line in self.rfile:
                    if tokens := line.decode(errors="replace").split():
                        self._handle_command(tokens[0], tokens[1:])
        finally:
            self._close_buffer()  # gr-iio never sends CLOSE

    def _handle_command(self, command: str, arguments: list[str]) -> None:
        try:
            self._execute_command(command, arguments)
        except (ValueError, IndexError):
            self._send_integer(-errno.EINVAL)
        except ConnectionError:
            raise
        except OSError as error:
            self._send_integer(-(error.errno or errno.EIO))

    def _send_integer(self, number: int) -> None:
        self.wfile.write(b"%d\n" % number)

    def _send_text(self, text: str) -> None:
        self.wfile.write(b"%d\n%s\n" % (len(text.encode()), text.encode()))

    def _execute_command(self, command: str, arguments: list[str]) -> None:
        device = self.server.device
        match command:
            case "PRINT":
                self._send_text(device.to_xml())
            case "VERSION":
                self.wfile.write(b"1.0.standin\n" if device.board.is_iiod_v1 else b"0.24.standin\n")
            case "READ":
                self._send_text(device.read_attribute(" ".join(arguments)) + "\0")
            case "WRITE":
                value = self.rfile.read(int(arguments[-1]))
                device.write_attribute(" ".join(arguments[:-1]), value.decode().rstrip("\0").strip())
                self._send_integer(len(value))
            case "SET":
                if not device.board.is_iiod_v1:
                    self._acquire_buffer_lock()
                    self.server.buffer_lock.release()
                device.kernel_buffer_count = min(max(int(arguments[2]), 1), 64)
                self._send_integer(0)
            case "OPEN":
                self._open_buffer(int(arguments[1]), is_cyclic="CYCLIC" in arguments)
                self._send_integer(0)
            case "READBUF":
                self._send_buffer(int(arguments[1]))
            case "CLOSE":
                self._close_buffer()
                self._send_integer(0)
            case "TIMEOUT":
                self._send_integer(0)
            case "EXIT":
                raise ConnectionAbortedError
            case _:
                raise ValueError(command)

    def _acquire_buffer_lock(self) -> None:
        # As in iiod, the timeout lets a connection that has just closed release its buffer.
        if not self.server.buffer_lock.acquire(timeout=0.5):
            raise OSError(errno.EBUSY, "a buffer is open")

    def _open_buffer(self, sample_count: int, is_cyclic: bool) -> None:
        if not 0 < sample_count <= _MAX_BLOCK_SAMPLES:
            raise ValueError(sample_count)
        if self.server.device.board.is_iiod_v1 and not is_cyclic:  # a second client shares the stream
            self._has_buffer_lock = self.server.buffer_lock.acquire(blocking=False)
        else:
            self._acquire_buffer_lock()
            self._has_buffer_lock = True
        self._queue = BlockQueue(self.server.device, self.server.signals, sample_count)
        self._block_bytes = sample_count * SAMPLE_BYTES

    def _close_buffer(self) -> None:
        self._queue = None
        if self._has_buffer_lock:
            self._has_buffer_lock = False
            self.server.buffer_lock.release()

    def _send_buffer(self, byte_count: int) -> None:
        server, fault = self.server, None
        if not self._queue or byte_count != self._block_bytes:
            raise ValueError(byte_count)
        if server.buffers_sent >= server.fault_after:
            fault, server.fault = server.fault, None
        if fault == "timeout":
            raise OSError(errno.ETIMEDOUT, fault)

        segments = self._queue.dequeue_block()
        self.wfile.write(b"%d\n00000003\n" % byte_count)
        if fault:
            self.wfile.write(segments[0][: byte_count // 2])
            if fault == "stall":
                self.rfile.read()  # blocks until the client disconnects
            raise ConnectionAbortedError
        deadline_s = time.monotonic()
        for segment in segments:
            for start in range(0, len(segment), _CHUNK_BYTES):
                chunk = segment[start : start + _CHUNK_BYTES]
                deadline_s += len(chunk) / server.link_rate
                time.sleep(max(0.0, deadline_s - time.monotonic()))
                self.wfile.write(chunk)
        if server.device.board.is_iiod_v1:
            self._queue.requeue_block()
        server.buffers_sent += 1
