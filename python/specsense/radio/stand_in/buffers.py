"""Model of the kernel's DMA block queue, which causes stale samples and gaps between buffers."""

import time
from collections import deque

from .device import Device
from .receiver import render_period
from .signals import Signal

SAMPLE_BYTES = 4
_GAP_S = 0.005  # signal time skipped by a pause; constant, so that the samples do not depend on host timing


class BlockQueue:
    """Capture starts immediately, and pauses while every block is full or held by the client."""

    def __init__(self, device: Device, signals: tuple[Signal, ...], block_samples: int) -> None:
        self._device, self._signals, self._block_samples = device, signals, block_samples
        self._blocks: deque[tuple[float, float, int]] = deque()  # start time, stop time and first sample
        self._capture_end_s, self._next_sample = 0.0, 0
        self._is_block_held = False
        for _ in range(device.kernel_buffer_count):
            self._enqueue_block()

    def _enqueue_block(self) -> None:
        sample_rate, now_s = self._device.tuning.sample_rate, time.monotonic()
        if now_s > self._capture_end_s:
            self._capture_end_s = now_s
            self._next_sample += round(_GAP_S * sample_rate)
        start_s = self._capture_end_s
        self._capture_end_s += self._block_samples / sample_rate
        self._blocks.append((start_s, self._capture_end_s, self._next_sample))
        self._next_sample += self._block_samples

    def requeue_block(self) -> None:
        if self._is_block_held:
            self._enqueue_block()
        self._is_block_held = False

    def dequeue_block(self) -> list[memoryview]:
        """Return the next block as byte segments. As in iiod 0.x, this call requeues the previous block."""
        self.requeue_block()
        self._is_block_held = True
        start_s, stop_s, first_sample = self._blocks.popleft()
        time.sleep(max(0.0, stop_s - time.monotonic()))

        tunings = self._device.get_tunings(start_s, stop_s)
        fractions = [(time_s - start_s) / (stop_s - start_s) for time_s, _ in tunings] + [1]
        offsets = [
            SAMPLE_BYTES * (first_sample + round(fraction * self._block_samples)) for fraction in fractions
        ]
        segments = []
        for (_, tuning), offset, end_offset in zip(tunings, offsets, offsets[1:], strict=False):
            period = memoryview(render_period(self._signals, tuning))
            while offset < end_offset:
                segments.append(period[offset % len(period) :][: end_offset - offset])
                offset += len(segments[-1])
        return segments
