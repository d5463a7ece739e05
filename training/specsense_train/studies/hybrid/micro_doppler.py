"""Classification of pedestrians and bicyclists from a 10 GHz radar's spectrogram, with clutter.

Constant-velocity echoes from the ground and vehicles are horizontal lines, which form the first singular
component. The periodic micro-Doppler of limbs and wheels is in the next few; the others are mostly noise.
"""

from functools import partial

import torch
from torch import Tensor, nn

from ...hybrid import PCA, Channel, Parallel
from .cnn import build_encoder
from .example import Example
from .simulation import compute_phasors, draw_uniform, flip_random_axes, simulate_datasets

WAVELENGTH_M, PULSE_RATE_HZ = 0.03, 800
FFT_SIZE, HOP_LENGTH, STFT_FRAME_COUNT = 64, 32, 48
PULSE_TIMES_S = torch.arange(FFT_SIZE + HOP_LENGTH * (STFT_FRAME_COUNT - 1)) / PULSE_RATE_HZ
_WHEEL_RADIUS_M, _CRANK_LENGTH_M = 0.34, 0.17
_SCATTERER_AMPLITUDES = torch.tensor([1] + [0.3] * 6)  # the torso or frame, then six oscillating scatterers


def _compute_trajectories(
    speed: Tensor, amplitudes_m: Tensor, frequencies_hz: Tensor, phases_cycles: Tensor
) -> Tensor:
    """Return displacements in m, [targets, scatterers, pulses]: a constant `speed` in m/s plus a sinusoid."""
    cycles = frequencies_hz[..., None] * PULSE_TIMES_S + phases_cycles[..., None]
    return speed[..., None] * PULSE_TIMES_S + amplitudes_m[..., None] * (2 * torch.pi * cycles).sin()


def _simulate_pedestrians(count: int) -> Tensor:
    """Scatterers: the torso, then antiphase pairs of feet, knees and hands. A foot stops once per stride."""
    speed = draw_uniform(0.8, 2.2, count, 1)
    frequencies_hz = speed.sqrt() * draw_uniform(0.7, 0.9, count, 1) * torch.tensor([2, 1, 1, 1, 1, 1, 1])
    speed_fractions = torch.tensor([0.12, 1, 1, 0.5, 0.5, 0.6, 0.6]) * draw_uniform(0.85, 1.15, count, 7)
    phases_cycles = torch.tensor([0, 0, 0.5, 0.1, 0.6, 0.5, 0]) + torch.rand(count, 1)
    amplitudes_m = speed_fractions * speed / (2 * torch.pi * frequencies_hz)
    return _compute_trajectories(speed, amplitudes_m, frequencies_hz, phases_cycles)


def _simulate_bicyclists(count: int) -> Tensor:
    """Scatterers: frame and rider, four on the wheels, and two feet. Pedaling has probability 0.75."""
    speed = draw_uniform(1.2, 3, count, 1)
    cadence_hz = draw_uniform(0.6, 1.4, count, 1) * (torch.rand(count, 1) > 0.25)
    wheel_rates_hz = speed.expand(-1, 5) / (2 * torch.pi * _WHEEL_RADIUS_M)
    radii_m = _WHEEL_RADIUS_M * draw_uniform(0.5, 1, count, 4)
    amplitudes_m = torch.cat([torch.zeros(count, 1), radii_m, torch.full((count, 2), _CRANK_LENGTH_M)], 1)
    phases_cycles = torch.cat([torch.rand(count, 5), torch.rand(count, 1) + torch.tensor([0, 0.5])], 1)
    frequencies_hz = torch.cat([wheel_rates_hz, cadence_hz, cadence_hz], 1)
    return _compute_trajectories(speed, amplitudes_m, frequencies_hz, phases_cycles)


def simulate_echoes(ranges_m: Tensor, amplitudes: Tensor) -> Tensor:
    """Sum the echoes of scatterers at `ranges_m`, [scenes, scatterers, pulses], with random phases."""
    phases_cycles = torch.rand(*ranges_m.shape[:2], 1) - 2 * ranges_m / WAVELENGTH_M
    return compute_phasors(amplitudes[..., None], phases_cycles).sum(1)


def _simulate_clutter(count: int) -> Tensor:
    """Two ground scatterers that oscillate by up to 1 mm, and one to four vehicles at constant speeds."""
    oscillation = draw_uniform(0, 1e-3, count, 2), draw_uniform(0.3, 2, count, 2), torch.rand(count, 2)
    ground_ranges_m = _compute_trajectories(torch.zeros(count, 1), *oscillation)
    ground_echoes = simulate_echoes(ground_ranges_m, 10 ** (draw_uniform(30, 40, count, 2) / 20))
    vehicle_mask = torch.arange(4) <= torch.randint(4, (count, 1))
    vehicle_ranges_m = draw_uniform(-6, 6, count, 4, 1) * PULSE_TIMES_S
    vehicle_amplitudes = vehicle_mask * 10 ** (draw_uniform(20, 40, count, 4) / 20)
    return ground_echoes + simulate_echoes(vehicle_ranges_m, vehicle_amplitudes)


def compute_spectrogram(samples: Tensor) -> Tensor:
    """Return log(1 + |STFT|), [scenes, 1, Doppler bins, STFT frames]. The noise power is 1."""
    window = torch.hann_window(FFT_SIZE)
    stft = torch.stft(samples, FFT_SIZE, HOP_LENGTH, window=window / window.norm(), center=False)
    return torch.fft.fftshift(stft.abs().log1p(), 1)[:, None]


def _simulate_samples(labels: Tensor) -> Tensor:
    """The torso's SNR is 0 to 15 dB. A target approaches or recedes within 60 degrees of the beam axis."""
    count = len(labels)
    aspect_cosines = draw_uniform(0, torch.pi / 3, count, 1, 1).cos()
    radial_factors = aspect_cosines * (2 * torch.randint(2, (count, 1, 1)) - 1)
    is_pedestrian = labels[:, None, None] == 0
    trajectories_m = torch.where(is_pedestrian, _simulate_pedestrians(count), _simulate_bicyclists(count))
    snr_db = draw_uniform(0, 15, count, 1) + draw_uniform(-3, 3, count, len(_SCATTERER_AMPLITUDES))
    echoes = simulate_echoes(radial_factors * trajectories_m, _SCATTERER_AMPLITUDES * 10 ** (snr_db / 20))
    echoes += _simulate_clutter(count)
    return compute_spectrogram(echoes + torch.randn_like(echoes))


def _augment_batch(spectrograms: Tensor) -> Tensor:
    return flip_random_axes(spectrograms).roll(int(torch.randint(STFT_FRAME_COUNT, ())), 3)


def _build_hybrid_network() -> nn.Sequential:
    # The first component is nearly constant over time, so its time average is sufficient.
    clutter_branch = nn.Sequential(
        Channel(0), nn.AvgPool2d((1, STFT_FRAME_COUNT)), nn.Conv2d(1, 8, (9, 1)), nn.BatchNorm2d(8),
        nn.ReLU(), nn.AdaptiveMaxPool2d(1), nn.Flatten(),
    )  # fmt: skip
    micro_doppler_branch = nn.Sequential(Channel(1), *build_encoder(1, 8, 16, 32, 32))
    return nn.Sequential(
        Parallel(PCA(1, 1), PCA(2, 8)), Parallel(clutter_branch, micro_doppler_branch), nn.Linear(40, 2)
    )


def _build_plain_network() -> nn.Sequential:
    return nn.Sequential(*build_encoder(1, 12, 16, 32, 32), nn.Linear(32, 2))


MICRO_DOPPLER = Example(
    partial(simulate_datasets, _simulate_samples, 2),
    _augment_batch,
    _build_hybrid_network,
    _build_plain_network,
)
