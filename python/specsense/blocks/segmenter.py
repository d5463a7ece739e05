from ..inference import DEFAULT_PROVIDER, ModelPath
from ..stages import SegmentationStage
from ._stage_block import StageBlock


class segmenter(StageBlock[SegmentationStage]):
    """Input "frames", output "scores": each pixel's probability of Noise, NR, LTE and Unknown."""

    def __init__(self, model: ModelPath = None, provider: str = DEFAULT_PROVIDER, threads: int = 1) -> None:
        super().__init__(SegmentationStage(model, provider, threads))

    def set_model(self, model: ModelPath) -> None:
        self.stage.set_model(model)
