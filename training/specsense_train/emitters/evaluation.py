"""End-to-end evaluation of a drone controller model on test scenes, from samples to reports."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from gnuradio.specsense import analyze
from gnuradio.specsense.classification.model import EmitterModel
from gnuradio.specsense.detection.model import SegmentationModel
from gnuradio.specsense.errors import ModelError
from gnuradio.specsense.report import Band
from rich.console import Console
from rich.progress import track

from .interferers import OVEN
from .links import FAMILIES
from .scenes import (
    GROUP_SIZE,
    INTERFERERS_PRESET,
    ONE_LINK_20_MSPS_PRESET,
    ONE_LINK_PRESET,
    TEST_SNRS_DB,
    TWO_LINKS_PRESET,
    LinkScene,
    generate_scene_group,
)

ONE_LINK_SCENES_PER_ROUND = len(FAMILIES) * len(TEST_SNRS_DB)  # each family once at each SNR
_OTHER_SCENES_PER_ROUND = 2 * GROUP_SIZE  # of TWO_LINKS_PRESET, and of INTERFERERS_PRESET


@dataclass(frozen=True)
class _SceneResult:
    expected: set[str]
    predicted: set[str]  # every emitter name in any report of the scene
    snr_db: float  # of the first link


def _analyze_scenes(
    model: EmitterModel, preset: str, scene_count: int
) -> Iterator[tuple[LinkScene, list[Band]]]:
    """Yield each scene with the classified bands of all its reports."""
    segmenter, group_count = SegmentationModel(), scene_count // GROUP_SIZE
    for index in track(range(group_count), f"Evaluating preset {preset}", console=Console(stderr=True)):
        for scene in generate_scene_group("test", preset, index):
            tuning = scene.sample_rate, scene.center_hz
            reports = analyze(scene.samples, *tuning, model=segmenter, cells=False, emitter_model=model)
            yield scene, [band for report in reports for band in report.bands if band.emitter]


def _collect_results(model: EmitterModel, preset: str, scene_count: int) -> list[_SceneResult]:
    """Scenes without a link in the passband are skipped."""
    results = []
    for scene, bands in _analyze_scenes(model, preset, scene_count):
        if links := [emitter for emitter in scene.emitters if emitter.name in FAMILIES]:
            predicted = {band.emitter for band in bands if band.emitter}
            results.append(_SceneResult({link.name for link in links}, predicted, links[0].snr_db))
    return results


def _compute_rates(results: list[_SceneResult]) -> dict[str, Any]:
    """A scene is correct if the predicted set of emitters equals the expected set."""
    is_correct = [result.predicted == result.expected for result in results]
    is_misclassified = [bool(result.predicted - result.expected) for result in results]
    return {
        "scenes": len(results),
        "right": round(float(np.mean(is_correct)), 4),
        "misnamed": round(float(np.mean(is_misclassified)), 4),
    }


def _evaluate_one_link(model: EmitterModel, preset: str, round_count: int) -> dict[str, Any]:
    results = _collect_results(model, preset, round_count * ONE_LINK_SCENES_PER_ROUND)
    return {
        "from_0_to_30_db": _compute_rates([result for result in results if result.snr_db >= 0]),
        "by_snr": {
            snr_db: _compute_rates([result for result in results if result.snr_db == snr_db])
            for snr_db in TEST_SNRS_DB
        },
        "mistakes": [
            f"{family} at {result.snr_db} dB: {', '.join(sorted(result.predicted)) or 'no name'}"
            for result in results
            if result.predicted != result.expected
            for family in result.expected
        ],
    }


def _evaluate_false_positives(model: EmitterModel, scene_count: int) -> dict[str, Any]:
    burst_count = false_burst_count = false_scene_count = 0
    for scene, bands in _analyze_scenes(model, INTERFERERS_PRESET, scene_count):
        bursts = [burst for emitter in scene.emitters if emitter.name != OVEN for burst in emitter.bursts]
        offsets_hz = [1e3 * burst.frequency_khz - scene.center_hz for burst in bursts]
        burst_count += sum(1 for offset_hz in offsets_hz if abs(offset_hz) < scene.sample_rate / 2)
        false_burst_count += sum(len(band.bursts) for band in bands)
        false_scene_count += bool(bands)
    return {
        "scenes": scene_count,
        "scenes_with_a_name": false_scene_count,
        "wifi_and_bluetooth_bursts": burst_count,
        "bursts_named": false_burst_count,
        "share_named": round(false_burst_count / burst_count, 5),
    }


def evaluate_controller_model(model: EmitterModel, round_count: int) -> dict[str, Any]:
    if not set(model.library.names) & set(FAMILIES):
        raise ModelError(
            f"{model.path} has no controller link class; "
            "evaluate a model of your own devices with specsense-train emitters check"
        )
    scene_count = round_count * _OTHER_SCENES_PER_ROUND
    return {
        "one_link": _evaluate_one_link(model, ONE_LINK_PRESET, round_count),
        "one_link_at_20_msps": _evaluate_one_link(model, ONE_LINK_20_MSPS_PRESET, math.ceil(round_count / 3)),
        "two_links_and_wifi": _compute_rates(_collect_results(model, TWO_LINKS_PRESET, scene_count)),
        "no_link": _evaluate_false_positives(model, scene_count),
    }
