from gnuradio import gr

from ..outputs.publisher import Publisher
from ._output_block import OutputBlock


class zmq_sink(OutputBlock):
    """Publishes each report as JSON, with the field `sensor`, which defaults to the hostname.

    A slow subscriber applies backpressure to a recording. In a real-time stream it loses reports, which are
    counted in GNU Radio's log.
    """

    def __init__(self, endpoint: str, sensor: str = "", connect: bool = False) -> None:
        warn = gr.logger("zmq_sink").warn
        super().__init__("zmq_sink", lambda: Publisher(endpoint, sensor, connect, warn=warn), keep_open=True)
