"""Classification of a target's shape from raw synthetic-aperture radar echoes with unknown chirp rates."""

from functools import partial

import torch
from torch import Tensor, nn

from ...hybrid import Abs, Imag, MatchedFilter, Parallel, Real
from .cnn import build_conv_block, build_encoder
from .example import Example, Metrics
from .simulation import compute_phasors, draw_uniform, flip_random_axes, simulate_datasets

PULSE_RATE_HZ, SAMPLE_RATE_HZ = 55.0, 150e6
TRUE_CHIRP_RATES = (70.0, 5.2e14)  # Hz/s, in azimuth and in range
INITIAL_CHIRP_RATES = (50.0, 7e14)  # errors of -29% and +35%
CHIRP_LENGTH, SCENE_SIZE = 33, 32  # samples, on each axis
_TARGET_SCATTERERS, _CLUTTER_SCATTERERS = 24, 8
_VERTEX_COUNTS = torch.tensor([3, 4, _TARGET_SCATTERERS])  # by class: triangle, square, circle
_CLASS_COUNT = len(_VERTEX_COUNTS)


def simulate_echoes(positions: Tensor, amplitudes: Tensor) -> Tensor:
    """Sum the echoes of point scatterers.

    `positions` is [scenes, scatterers, 2]: azimuth and range, in samples from the scene center.
    """
    length = CHIRP_LENGTH + SCENE_SIZE - 1
    offsets = torch.arange(length) - (length - 1) / 2 - positions[..., None]
    normalized_rates = torch.tensor(
        [[-TRUE_CHIRP_RATES[0] / PULSE_RATE_HZ**2], [TRUE_CHIRP_RATES[1] / SAMPLE_RATE_HZ**2]]
    )
    chirps = compute_phasors(offsets.abs() <= CHIRP_LENGTH / 2, normalized_rates * offsets**2 / 2)
    azimuth_chirps, range_chirps = chirps.unbind(2)
    return ((amplitudes[..., None] * azimuth_chirps).mT @ range_chirps)[:, None]


def _simulate_samples(labels: Tensor) -> Tensor:
    """Polygons of random size, position and rotation, with clutter. A scatterer's SNR is -13 to -7 dB."""
    count, vertex_counts = len(labels), _VERTEX_COUNTS[labels, None]
    jitter = draw_uniform(-0.3, 0.3, count, _TARGET_SCATTERERS)
    # The integer part is the edge index, and the fractional part is the position on that edge.
    perimeter_offsets = (torch.arange(_TARGET_SCATTERERS) + jitter) * vertex_counts / _TARGET_SCATTERERS
    edge_starts, edge_ends = (
        compute_phasors(1, (perimeter_offsets.floor() + vertex) / vertex_counts) for vertex in (0, 1)
    )
    unit_polygons = edge_starts + perimeter_offsets % 1 * (edge_ends - edge_starts)
    polygons = unit_polygons * compute_phasors(draw_uniform(8, 12, count, 1), torch.rand(count, 1))
    target_positions = torch.view_as_real(polygons) + draw_uniform(-3, 3, count, 1, 2)
    clutter_positions = draw_uniform(-SCENE_SIZE / 2, SCENE_SIZE / 2, count, _CLUTTER_SCATTERERS, 2)
    positions = torch.cat([target_positions, clutter_positions], 1)
    snr_db = draw_uniform(-13, -7, *positions.shape[:2])
    echoes = simulate_echoes(positions, compute_phasors(10 ** (snr_db / 20), torch.rand_like(snr_db)))
    return echoes + torch.randn_like(echoes)


def _augment_batch(echoes: Tensor) -> Tensor:
    """Apply random flips and a random phase. The chirps are symmetric, so a flip mirrors the scene."""
    return flip_random_axes(echoes) * compute_phasors(1, torch.rand(len(echoes), 1, 1, 1))


def _build_hybrid_network() -> nn.Sequential:
    matched_filter = MatchedFilter(CHIRP_LENGTH, PULSE_RATE_HZ, SAMPLE_RATE_HZ, *INITIAL_CHIRP_RATES)
    return nn.Sequential(matched_filter, Abs(), *build_encoder(1, 8, 16, 32, 32), nn.Linear(32, _CLASS_COUNT))


def _build_plain_network() -> nn.Sequential:
    """A convolution of the real part, imaginary part and modulus replaces the matched filter."""
    return nn.Sequential(
        Parallel(Real(), Imag(), Abs()),
        *build_conv_block(3, 8, 5, 2),
        *build_encoder(8, 8, 16, 32, 32),
        nn.Linear(32, _CLASS_COUNT),
    )


def _get_chirp_rates(network: nn.Sequential) -> Metrics:
    (matched_filter,) = (layer for layer in network if isinstance(layer, MatchedFilter))
    return {"chirp_rates": matched_filter.rates.tolist(), "true_chirp_rates": list(TRUE_CHIRP_RATES)}


RADAR = Example(
    partial(simulate_datasets, _simulate_samples, _CLASS_COUNT),
    _augment_batch,
    _build_hybrid_network,
    _build_plain_network,
    get_extra_metrics=_get_chirp_rates,
)
