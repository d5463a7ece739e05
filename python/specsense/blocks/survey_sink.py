from dataclasses import replace
from os import PathLike

from ..analysis import Analysis
from ..detection.usable_bandwidth import limit_to_usable_bandwidth
from ..errors import ConfigError
from ..outputs.survey import Survey
from ..radio.pluto import USABLE_FRACTION
from ._output_block import OutputBlock


class survey_sink(OutputBlock):
    """Prints the tracks from port "analysis" after each sweep pass and at the end.

    `usable` is the usable bandwidth as a fraction of the sample rate. `path` saves the list as JSON.
    """

    def __init__(self, path: str | PathLike[str] = "", usable: float = USABLE_FRACTION) -> None:
        if not 0 < usable <= 1:
            raise ConfigError(f"usable is a fraction of the sample rate, above 0 and up to 1, not {usable}")
        self._usable_fraction, survey = usable, Survey(path)
        super().__init__("survey_sink", lambda: survey)

    def handle_message(self, analysis: Analysis) -> None:
        report = analysis.report.restore_spurious_bands()
        bandwidth_hz = round(self._usable_fraction * report.sample_rate, 0)
        if bandwidth_hz < (report.usable_bandwidth_hz or report.sample_rate):
            report = limit_to_usable_bandwidth(report, bandwidth_hz)
        # Always track here: the limit may apply to only some frames, and two trackers' ids would collide.
        super().handle_message(replace(analysis, report=report, tracks=None))
