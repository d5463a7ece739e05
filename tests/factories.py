"""Creates reports without the model, and other test inputs. Importing it does not need GNU Radio."""

import json
import re
import socket
from contextlib import contextmanager

import numpy as np
from gnuradio.specsense import FrontEnd
from gnuradio.specsense.analysis import Analysis
from gnuradio.specsense.geometry import FRAME_S
from gnuradio.specsense.report import Band, Burst, Report
from gnuradio.specsense.tracking.tracker import SignalTracker
from support import DEMO_CENTER, DEMO_RATE, generate_noise, load_demo_pairs

SAMPLE_RATE, CENTER_HZ, FRAME_SAMPLE_COUNT = 1.92e6, 800e6, 76800


def make_band(
    label="LTE", low_hz=-0.5e6, high_hz=0.5e6, frame=0, bursts_ms=(), center_hz=CENTER_HZ, **fields
):
    """The edges are offsets from `center_hz`. `bursts_ms` are (start, duration) pairs within the frame."""
    start_s = FRAME_S * frame
    bursts = tuple(Burst(start_s + start_ms / 1e3, duration_ms / 1e3) for start_ms, duration_ms in bursts_ms)
    span_hz = center_hz + low_hz, center_hz + high_hz
    return Band(label, *span_hz, 0.95, -30.0, 12.0, 1.0, start_s, FRAME_S, bursts=bursts, **fields)


def make_analysis(*bands, frame=0, center_hz=CENTER_HZ, tracker=None):
    """Return a tracked frame of noise, with LTE scores in its lower half. Share `tracker` between frames."""
    samples = generate_noise(FRAME_SAMPLE_COUNT, frame)
    features = FrontEnd(SAMPLE_RATE).analyze(samples)
    features.center_hz = center_hz
    scores = np.zeros((4, *features.power.shape), np.float32)
    scores[0], scores[2, :, : features.columns // 2] = 0.4, 0.6
    time_s, first_sample = FRAME_S * frame, FRAME_SAMPLE_COUNT * frame
    report = Report(frame, time_s, FRAME_S, center_hz, SAMPLE_RATE, first_sample, None, -60.0, 0.0, 0, bands)
    report, tracks = (tracker or SignalTracker()).update_tracks(report)
    return Analysis(features, samples, scores, report, tracks)


def copy_demo(directory, repeat_count=1, captures=None, annotations=(), global_fields=None):
    """Write the demo's samples to `directory` with new metadata, and return the metadata path."""
    np.tile(load_demo_pairs(), (repeat_count, 1)).tofile(directory / "copy.sigmf-data")
    default_fields = {"core:datatype": "ci8", "core:sample_rate": DEMO_RATE, "core:version": "1.0.0"}
    metadata = {
        "global": default_fields | (global_fields or {}),
        "captures": captures or [{"core:sample_start": 0, "core:frequency": DEMO_CENTER}],
        "annotations": list(annotations),
    }
    (directory / "copy.sigmf-meta").write_text(json.dumps(metadata))
    return directory / "copy.sigmf-meta"


def read_generated_annotations(meta_path, label=None):
    return [
        annotation
        for annotation in json.loads(meta_path.read_text())["annotations"]
        if annotation.get("core:generator") == "gr-specsense" and label in (None, annotation["core:label"])
    ]


def get_annotation_span(annotation):
    return annotation["core:freq_lower_edge"], annotation["core:freq_upper_edge"]


def get_sample_range(annotation):
    return annotation["core:sample_start"], annotation["core:sample_count"]


def read_svg_texts(path):
    """matplotlib draws text as paths, and precedes each with a comment that contains the string."""
    return re.findall(r"<!-- (.*?) -->", path.read_text())


def read_plot_rows(svg_path):
    """Return the label, low edge, high edge and bandwidth in each row of the plot's table."""
    texts = read_svg_texts(svg_path)
    return [
        tuple(texts[index - 4 : index]) for index, text in enumerate(texts) if re.fullmatch(r"\d+%", text)
    ][::2]  # a row has two percentages: the confidence, then the duty cycle


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def open_subscriber():
    import zmq

    with zmq.Context() as context, context.socket(zmq.SUB) as subscriber:
        subscriber.linger, subscriber.rcvtimeo, subscriber.reconnect_ivl = 0, 30_000, 10
        subscriber.subscribe("")
        yield subscriber
