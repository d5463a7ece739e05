"""The throughput baseline: in-tree GNU Radio blocks with large buffers, followed by the custom network.

Usage: baseline.py NETWORK.onnx FILE.ci16, at 61.44 MS/s.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, fft, gr
from gnuradio.specsense.inference import open_session

FFT_SIZE = 4096
STFT_FRAME_COUNT = 600  # per 40 ms
INPUT_SIZE = 128
BUFFER_SAMPLES = 131_072


class InferenceSink(gr.sync_block):
    """Downsamples the spectrogram by nearest neighbor, and runs the network on two threads."""

    def __init__(self, model_path: Path) -> None:
        gr.sync_block.__init__(self, "inference_sink", [(np.float32, FFT_SIZE)], None)
        self.session = open_session(model_path, threads=2)
        self.spectrogram = np.zeros((STFT_FRAME_COUNT, INPUT_SIZE), np.float32)
        self.row_index = 0

    def work(self, input_items: Any, _: Any) -> int:
        rows = input_items[0][: STFT_FRAME_COUNT - self.row_index, :: FFT_SIZE // INPUT_SIZE]
        self.spectrogram[self.row_index : self.row_index + len(rows)] = rows
        self.row_index = (self.row_index + len(rows)) % STFT_FRAME_COUNT
        if self.row_index == 0:
            image = self.spectrogram[np.arange(INPUT_SIZE) * STFT_FRAME_COUNT // INPUT_SIZE]
            image = (image - image.min()) / np.ptp(image)
            (logits,) = self.session.run(None, {"image": np.broadcast_to(image, (1, 3, *image.shape))})
            logits.argmax(1)
        return len(rows)


def main(model_path: str, recording_path: str) -> None:
    sample_blocks = [blocks.file_source(4, recording_path), blocks.interleaved_short_to_complex(True)]
    vector_blocks = [
        blocks.stream_to_vector(8, FFT_SIZE),
        fft.fft_vcc(FFT_SIZE, True, fft.window.hann(FFT_SIZE), True),
        blocks.complex_to_mag_squared(FFT_SIZE),
        blocks.nlog10_ff(10, FFT_SIZE),
    ]
    for block in sample_blocks + vector_blocks:
        block.set_min_output_buffer(BUFFER_SAMPLES // (FFT_SIZE if block in vector_blocks else 1))
    flowgraph, sink = gr.top_block(), InferenceSink(Path(model_path))
    flowgraph.connect(*sample_blocks, *vector_blocks, sink)
    flowgraph.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
