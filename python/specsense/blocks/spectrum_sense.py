from typing import Any

from gnuradio import gr

from ..detection.carrier_detector import DEFAULT_AVERAGE
from ..inference import DEFAULT_PROVIDER, ModelPath
from ..pipeline import PipelineConfig, create_stages
from ..samples import get_item_size
from ..specsense_python import spectrogram
from ..stages import Warn
from ._hier_block import connect_message_outputs
from ._stage_block import StageBlock


class spectrum_sense(gr.hier_block2):
    """The complete pipeline: IQ input, outputs "analysis" and "reports".

    `warn` receives the stages' warnings; by default they go to GNU Radio's log.
    """

    def __init__(
        self,
        sample_rate: float,
        center_freq: float = 0.0,
        type: str = "cf32",
        when_busy: str = "wait",
        length_tag: str = "packet_len",
        stale_frames: int = 0,
        model: ModelPath = None,
        provider: str = DEFAULT_PROVIDER,
        average: int = DEFAULT_AVERAGE,
        cells: bool = True,
        emitters: bool = False,
        emitter_model: ModelPath = None,
        usable_bandwidth: float = 0.0,
        warn: Warn | None = None,
        calibration: float | None = None,
    ) -> None:
        config = PipelineConfig.from_mapping(locals())
        self.spectrogram = spectrogram(sample_rate, center_freq, type, when_busy, length_tag, stale_frames)
        stages: list[Any] = create_stages(config, warn or gr.logger("spectrum_sense").warn)
        self._segmentation, self._extraction = stages[:2]
        self._stage_blocks = [StageBlock(stage) for stage in stages]
        gr.hier_block2.__init__(
            self, "spectrum_sense", gr.io_signature(1, 1, get_item_size(type)), gr.io_signature(0, 0, 0)
        )

        self.connect(self, self.spectrogram)
        upstream: Any = self.spectrogram
        for block in self._stage_blocks:
            self.msg_connect(upstream, block.input_port, block, block.input_port)
            upstream = block
        connect_message_outputs(self, upstream, ("analysis", "reports"))

    def set_sample_rate(self, sample_rate: float) -> None:
        self.spectrogram.set_sample_rate(sample_rate)

    def set_center_freq(self, center_freq: float) -> None:
        self.spectrogram.set_center_freq(center_freq)

    def set_model(self, model: ModelPath) -> None:
        self._segmentation.set_model(model)

    def set_average(self, average: int) -> None:
        self._extraction.extractor.set_average(average)

    def set_usable_bandwidth(self, usable_bandwidth: float) -> None:
        self._extraction.set_usable_bandwidth(usable_bandwidth)

    def set_calibration(self, calibration: float | None) -> None:
        self._extraction.set_calibration(calibration)
