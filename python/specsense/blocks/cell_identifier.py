from ..stages import CellStage
from ._stage_block import StageBlock


class cell_identifier(StageBlock[CellStage]):
    """Adds decoded cells to the bands. Input "analysis", outputs "analysis" and "reports"."""

    def __init__(self) -> None:
        super().__init__(CellStage())
