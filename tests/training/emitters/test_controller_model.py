import json

import numpy as np
import pytest
from classification.signals import CENTER_HZ, SAMPLE_RATE, add_frsky_link, generate_background
from gnuradio.specsense import analyze
from specsense_train.__main__ import main
from specsense_train.emitters import evaluation
from specsense_train.emitters.controller_model import AUGMENTATION, compute_auroc
from specsense_train.emitters.renderer import Transmission
from specsense_train.emitters.scenes import INTERFERERS_PRESET, TEST_SNRS_DB, LinkScene, SceneEmitter


def test_evaluate_counts_missing_and_extra_emitters_as_errors(monkeypatch, capsys):
    def generate_stub_scenes(split, preset, group_index):
        bursts = [Transmission(0, 1, np.float64(CENTER_HZ / 1e3), None)] * 100
        for index, snr_db in enumerate(TEST_SNRS_DB if group_index == 0 else ()):
            name = "Bluetooth" if preset == INTERFERERS_PRESET else "FrSky D16" if index else "Bayang"
            yield LinkScene(None, SAMPLE_RATE, CENTER_HZ, [SceneEmitter(name, snr_db, bursts)])

    # The prediction for every scene is FrSky D16.
    samples = add_frsky_link(generate_background(0.2), 10)
    reports = analyze(samples, SAMPLE_RATE, CENTER_HZ, cells=False, emitters=True)
    monkeypatch.setattr(evaluation, "generate_scene_group", generate_stub_scenes)
    monkeypatch.setattr(evaluation, "analyze", lambda *_, **__: reports)
    assert main(["emitters", "evaluate", "--rounds", "1", "--json"]) == 0
    results = json.loads(capsys.readouterr().out)
    assert results["one_link"]["from_0_to_30_db"] == {"scenes": 7, "right": 1, "misnamed": 0}
    assert results["one_link"]["by_snr"]["-10"] == {"scenes": 1, "right": 0, "misnamed": 1}
    assert results["one_link"]["mistakes"] == ["Bayang at -10 dB: FrSky D16"]
    assert results["no_link"]["scenes_with_a_name"] == 9
    assert results["no_link"]["wifi_and_bluetooth_bursts"] == 900


def test_auroc_equals_fraction_of_correctly_ordered_pairs():
    positives, negatives = np.random.default_rng(0).integers(0, [[9], [6]], (2, 40))
    expected = (np.sign(positives[:, None] - negatives).mean() + 1) / 2
    assert compute_auroc(positives, negatives) == pytest.approx(expected, abs=1e-4)


def test_augmentation_settings_equal_those_in_version_1_checkpoints():
    expected = {"own_clock": 1.002, "other_period": 1.025, "other_length": 1.15, "is_link": True}
    assert AUGMENTATION.to_checkpoint_settings() == expected
