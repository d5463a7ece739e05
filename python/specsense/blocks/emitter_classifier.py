from gnuradio import gr

from ..inference import ModelPath
from ..stages import EmitterStage
from ._stage_block import StageBlock


class emitter_classifier(StageBlock[EmitterStage]):
    """Adds emitter names to Unknown bands. Input "analysis", outputs "analysis" and "reports"."""

    def __init__(self, model: ModelPath = None) -> None:
        super().__init__(EmitterStage(model, gr.logger(EmitterStage.name).warn))

    def set_model(self, model: ModelPath) -> None:
        self.stage.set_model(model)
