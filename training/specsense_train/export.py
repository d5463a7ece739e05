"""Exports a trained network as a single ONNX file."""

import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from gnuradio.specsense import FRONT_END
from gnuradio.specsense.detection.model import FORMAT_VERSION, INPUTS, METADATA_KEY, REQUIRED_METADATA
from gnuradio.specsense.files import write_atomically
from torch import Tensor, nn

from .hybrid.purification import build_onnx_projector
from .networks import Network

_DYNAMIC = torch.export.Dim.AUTO


def _convert_to_onnx(
    network: nn.Module,
    example_inputs: tuple[Tensor, ...],
    input_names: Sequence[str],
    output_name: str,
    dynamic_shapes: tuple[dict[int, Any], ...],
) -> Any:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            network.eval(),
            example_inputs,
            input_names=input_names,
            output_names=[output_name],
            dynamic_shapes=dynamic_shapes,
            custom_translation_table={torch.ops.specsense.projector.default: build_onnx_projector},
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    _strip_debug_metadata(model.graph)
    return model


def _strip_debug_metadata(graph: Any) -> None:
    """Remove the exporter's `metadata_props`, which contain stack traces with local file paths."""
    for proto in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del proto.metadata_props[:]
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):  # a subgraph, such as the body of a Loop
                _strip_debug_metadata(attribute.g)


def export_segmenter(
    network_name: str, network: Network, path: Path, thresholds: dict[str, float] | None = None
) -> None:
    """Write `network` to `path`. `thresholds` maps fields of CarrierConfig to their values."""
    column_count = 512
    example_inputs = (
        torch.zeros(1, 600, column_count),
        torch.zeros(1, FRONT_END["bins_per_column"] * column_count),
        torch.zeros(1, 2, FRONT_END["lag_planes"], column_count),
    )
    dynamic_shapes = ({1: _DYNAMIC, 2: _DYNAMIC}, {1: _DYNAMIC}, {3: _DYNAMIC})
    model = _convert_to_onnx(network, example_inputs, INPUTS, "scores", dynamic_shapes)
    parameter_count = sum(weight.numel() for weight in network.parameters())
    metadata = {
        "format_version": FORMAT_VERSION,
        **REQUIRED_METADATA,
        "network": network_name,
        "parameters": parameter_count,
        "thresholds": thresholds or {},
    }
    model.metadata_props.add(key=METADATA_KEY, value=json.dumps(metadata))
    write_atomically(path, model.SerializeToString())


class _ViewAsComplex(nn.Module):
    """Converts (real, imaginary) pairs, because the exporter has no dynamic axes for complex inputs."""

    def forward(self, pairs: Tensor) -> Tensor:
        return torch.view_as_complex(pairs)


def export_layers(
    network: nn.Module, example: Tensor, path: Path | str, metadata: dict[str, str] | None = None
) -> None:
    """Export any network with the tensor names "input" and "output" and a dynamic batch size.

    `example` is a batch that defines the other input dimensions and the dtype. In the file, a complex input
    or output has an additional last axis of size 2 for the real and imaginary parts.
    """
    batch = torch.cat([example[:1], example[:1]])  # the exporter treats a dimension of size 1 as static
    with torch.no_grad():
        # Run eagerly first: the exporter would wrap a layer's validation error in a long diagnostic.
        network.eval()(batch)
        if batch.is_complex():
            network, batch = nn.Sequential(_ViewAsComplex(), network), torch.view_as_real(batch).clone()
        model = _convert_to_onnx(network, (batch,), ["input"], "output", ({0: _DYNAMIC},))
    for key, value in (metadata or {}).items():
        model.metadata_props.add(key=key, value=value)
    write_atomically(Path(path), model.SerializeToString())
