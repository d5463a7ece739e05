"""Reads and writes checkpoints, and loads a network from a checkpoint or an exported model."""

import io
from pathlib import Path
from typing import Any

import onnx
import torch
from gnuradio.specsense import FRONT_END
from gnuradio.specsense.detection.model import SegmentationModel
from gnuradio.specsense.errors import ModelError
from gnuradio.specsense.files import write_atomically

from . import networks

FORMAT_VERSION = 1
LAST_FILENAME = "last.pt"
BEST_FILENAME = "best.pt"


def save_checkpoint(path: Path, checkpoint: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    torch.save({"format_version": FORMAT_VERSION, "front_end": FRONT_END, **checkpoint}, buffer)
    write_atomically(path, buffer.getvalue())


def read_checkpoint(path: Path) -> dict[str, Any]:
    buffer = io.BytesIO(path.read_bytes())
    try:
        checkpoint = torch.load(buffer, "cpu", weights_only=True)
        is_supported = checkpoint["format_version"] == FORMAT_VERSION and checkpoint["front_end"] == FRONT_END
    except Exception as error:  # unpickling invalid data can raise any exception type
        raise ModelError(f"{path} is not a checkpoint from specsense-train fit") from error
    if not is_supported:
        raise ModelError(f"{path} has the format_version or front_end of a newer release; upgrade to read it")
    return checkpoint


def load_network(path: Path) -> tuple[dict[str, Any], networks.Network]:
    """Return the settings and the network of a run directory, a checkpoint or an exported default network."""
    if path.suffix.lower() == ".onnx":
        model = SegmentationModel(path)
        settings: dict[str, Any] = model.metadata | {"thresholds": model.thresholds}
        if settings.get("network") != "default":
            raise ModelError(
                f"{path}: only the default network's weights can be loaded from ONNX; use the run directory"
            )
        initializers = {tensor.name: tensor for tensor in onnx.load(path).graph.initializer}
        weights = {
            key: torch.tensor(onnx.numpy_helper.to_array(initializers[key]))
            for key in networks.DefaultNetwork().state_dict()
        }
    else:
        checkpoint = read_checkpoint(path / BEST_FILENAME if path.is_dir() else path)
        settings, weights = checkpoint["settings"], checkpoint["weights"]
        if "network" not in settings:
            raise ModelError(f"{path} does not contain a segmentation network")
    network = networks.create_network(settings["network"])
    network.load_state_dict(weights)
    return settings, network.eval()
