from ..detection.carrier_detector import DEFAULT_AVERAGE
from ..stages import ExtractionStage
from ._stage_block import StageBlock


class band_extractor(StageBlock[ExtractionStage]):
    """Input "scores", outputs "analysis" and "reports". The parameters are those of PipelineConfig."""

    def __init__(
        self, average: int = DEFAULT_AVERAGE, usable_bandwidth: float = 0.0, calibration: float | None = None
    ) -> None:
        super().__init__(ExtractionStage(average, usable_bandwidth, calibration))

    def set_average(self, average: int) -> None:
        self.stage.extractor.set_average(average)

    def set_usable_bandwidth(self, usable_bandwidth: float) -> None:
        self.stage.set_usable_bandwidth(usable_bandwidth)

    def set_calibration(self, calibration: float | None) -> None:
        self.stage.set_calibration(calibration)
