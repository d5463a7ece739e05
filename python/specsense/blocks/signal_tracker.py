from ..stages import TrackingStage
from ._stage_block import StageBlock


class signal_tracker(StageBlock[TrackingStage]):
    """Adds a track id to each band. Input "analysis", outputs "analysis" and "reports"."""

    def __init__(self) -> None:
        super().__init__(TrackingStage())
