"""Scenes of 200 ms in the 2.4 GHz band, generated in groups that each depend only on their seed."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from gnuradio.specsense.phy.baseband import Samples
from numpy.random import Generator

from ..synth.distributions import draw_bernoulli, draw_choice, draw_integer, draw_weighted_choice
from .interferers import BLUETOOTH, GENERIC, INTERFERERS, OVEN, WIFI
from .links import FAMILIES, draw_link, draw_out_of_distribution_link
from .renderer import BurstRenderer, ReceiverModel, Transmission

SCENE_MS = 200
BAND_HZ = (2400e6, 2483.5e6)
TEST_SNRS_DB = (-10, -5, 0, 5, 10, 15, 20, 25, 30)
GROUP_SIZE = len(FAMILIES) // 2  # scenes that share a receiver model

# Preset names seed the generators and appear in the file names of shards.
TRAINING_PRESET = "mixed"
ONE_LINK_PRESET = "alone"  # at 61.44 MS/s
ONE_LINK_20_MSPS_PRESET = "narrow"
TWO_LINKS_PRESET = "crowded"  # with Wi-Fi
INTERFERERS_PRESET = "everyday"  # without a link


@dataclass(frozen=True)
class LinkSceneConfig:
    min_passband_bursts: int = 3  # a link with fewer complete bursts in the passband is redrawn
    max_link_draws: int = 200
    # The remaining fields apply to TRAINING_PRESET only.
    rate_khz_weights: dict[int, float] = field(
        default_factory=lambda: {
            4000: 0.5,
            8000: 0.5,
            10_000: 1,
            20_000: 3,
            30_720: 2,
            40_000: 1,
            56_000: 0.5,
            61_440: 3,
        }
    )
    max_snrs_db: tuple[int, ...] = (-4, 10, 32)  # one is drawn per scene, which oversamples low SNRs
    min_link_snr_db: float = -14
    min_interferer_snr_db: float = -12
    library_link_probability: float = 0.75  # the other links are out-of-distribution
    interferer_probabilities: tuple[tuple[str, float], ...] = (
        (WIFI, 0.25),
        (BLUETOOTH, 0.5),
        (OVEN, 0.06),
        (GENERIC, 0.12),
    )


_CONFIG = LinkSceneConfig()


@dataclass(frozen=True)
class SceneEmitter:
    name: str  # a family, a key of INTERFERERS, or empty for an out-of-distribution link
    snr_db: float
    bursts: list[Transmission]


@dataclass(frozen=True)
class LinkScene:
    samples: Samples
    sample_rate: float
    center_hz: float
    emitters: list[SceneEmitter]


class _SceneBuilder:
    def __init__(self, rng: Generator, receiver_model: ReceiverModel) -> None:
        self._rng, self._rate_khz, self._emitters = rng, receiver_model.rate_khz, list[SceneEmitter]()
        max_offset_khz = max(83_500 - self._rate_khz, 0) / 2
        center_khz = round(2_441_750 + rng.uniform(-1, 1) * max_offset_khz, -2)
        self._renderer = BurstRenderer(rng, receiver_model, center_khz)

    def _add_emitter(self, emitter: SceneEmitter) -> None:
        self._renderer.add_emitter(emitter.bursts, emitter.snr_db)
        self._emitters.append(emitter)

    def add_link(self, family: str, snr_db: float) -> None:
        """Add a link, unless the channels of `family` lie outside the passband."""
        for _ in range(_CONFIG.max_link_draws):
            link = draw_link(self._rng, family) if family else draw_out_of_distribution_link(self._rng)
            bursts = link.generate_bursts(self._rng, SCENE_MS)
            is_complete = [0 <= burst.start_ms <= SCENE_MS - burst.duration_ms for burst in bursts]
            is_usable = self._renderer.is_in_passband(bursts) & np.array(is_complete, bool)
            if np.count_nonzero(is_usable) >= _CONFIG.min_passband_bursts:
                return self._add_emitter(SceneEmitter(family, snr_db, bursts))

    def add_interferer(self, name: str, snr_db: float) -> None:
        frequency_khz = self._renderer.center_khz + self._rng.uniform(-0.4, 0.4) * self._rate_khz
        self._add_emitter(SceneEmitter(name, snr_db, INTERFERERS[name](self._rng, SCENE_MS, frequency_khz)))

    def build_scene(self) -> LinkScene:
        samples = self._renderer.digitize_samples()
        return LinkScene(samples, self._rate_khz * 1e3, self._renderer.center_khz * 1e3, self._emitters)


def _add_training_emitters(rng: Generator, builder: _SceneBuilder, rate_khz: int) -> None:
    """Add several emitters, which yields more training examples per rendered scene."""
    max_snr_db = draw_choice(rng, _CONFIG.max_snrs_db)
    for _ in range(draw_integer(rng, 1, 2 + rate_khz // 12_000)):
        family = draw_choice(rng, FAMILIES) if draw_bernoulli(rng, _CONFIG.library_link_probability) else ""
        builder.add_link(family, rng.uniform(_CONFIG.min_link_snr_db, max_snr_db))
    for name, probability in _CONFIG.interferer_probabilities:
        if draw_bernoulli(rng, probability):
            builder.add_interferer(name, rng.uniform(_CONFIG.min_interferer_snr_db, max(max_snr_db, 10)))


def generate_scene_group(split: str, preset: str, group_index: int) -> Iterator[LinkScene]:
    """Yield GROUP_SIZE scenes. In the one-link presets, 18 groups contain each family once at each SNR."""
    seed = [zlib.crc32(f"{split}/{preset}".encode()), group_index]
    rng = np.random.default_rng(seed)
    rate_khz = {
        TRAINING_PRESET: draw_weighted_choice(rng, _CONFIG.rate_khz_weights),
        ONE_LINK_20_MSPS_PRESET: 20_000,
        INTERFERERS_PRESET: (20_000, 61_440)[group_index % 2],
    }.get(preset, 61_440)
    receiver_model = ReceiverModel(rng, rate_khz, SCENE_MS)
    for index in range(group_index * GROUP_SIZE, (group_index + 1) * GROUP_SIZE):
        rng = np.random.default_rng([*seed, 1 + index])
        builder, family = _SceneBuilder(rng, receiver_model), FAMILIES[index % len(FAMILIES)]
        if preset == TRAINING_PRESET:
            _add_training_emitters(rng, builder, rate_khz)
        elif preset == INTERFERERS_PRESET:
            for name in (WIFI, BLUETOOTH, BLUETOOTH, OVEN)[: 3 + (index % 4 == 0)]:
                builder.add_interferer(name, rng.uniform(-10, 30))
        elif preset == TWO_LINKS_PRESET:
            for name in (family, draw_choice(rng, [other for other in FAMILIES if other != family])):
                builder.add_link(name, rng.uniform(0, 30))
            builder.add_interferer(WIFI, rng.uniform(0, 30))
        else:
            # The SNR changes with every scene, so that it is not correlated with the receiver model.
            snr_index = index // len(FAMILIES) + index % len(FAMILIES)
            builder.add_link(family, TEST_SNRS_DB[snr_index % len(TEST_SNRS_DB)])
        yield builder.build_scene()


def generate_interferer_scenes(sample_rate: float) -> Iterator[LinkScene]:
    """Yield negative examples for device models. The rate is capped at 20 MS/s to limit rendering time."""
    rng = np.random.default_rng(0)
    receiver_model = ReceiverModel(rng, min(round(sample_rate / 1e3), 20_000), SCENE_MS)
    for _ in range(4 * GROUP_SIZE):
        builder = _SceneBuilder(rng, receiver_model)
        wideband_names = (BLUETOOTH, draw_choice(rng, INTERFERERS)) if sample_rate >= 2e6 else ()
        for name in (GENERIC, *wideband_names):
            builder.add_interferer(name, rng.uniform(-20, 20))
        yield builder.build_scene()
