import numpy as np
import pytest
from specsense_train import shards
from specsense_train.synth.field import generate_field_scene
from specsense_train.synth.presets import PRESETS, ShardJob

# The first frame of a shard with seed 0, as the preset's first release generates it.
# (preset, split, shard index): truth count, (label, PCI, low_hz, high_hz, snr_db) of the last carrier,
# and sample 1000.
RELEASED_SCENES = {
    ("field", "test", 6): (1, ("LTE", 214, -4_500_000, 4_500_000, 32.276), 0.01 - 0.0931j),
    ("field", "test", 11): (5, ("NR", 172, 8_870_000, 22_549_000, 32.641), 0.0078 + 0.1562j),
    ("field", "test", 22): (1, ("NR", 51, -415_000, 3_351_000, 32.323), 0.0356 + 0.0488j),
    ("rough", "test", 2): (2, ("NR", 683, -9_676_000, -1_037_000, 1.212), 0.0391 - 0.0859j),
    ("rough", "test", 4): (19, ("LTE", 178, -2_101_000, 6_898_000, -7.545), 0.25 - 0.0547j),
    ("refarmed", "test", 3): (24, ("LTE", 167, 1_684_000, 6_183_000, 9.632), -0.1016 - 0.0312j),
    ("leaky", "test", 2): (1, ("LTE", 383, -361_000, 718_000, 5.183), -0.3984 + 0.1406j),
    ("leaky", "test", 3): (1, ("NR", 337, 2_873_000, 5_759_000, 12.065), 0.2656 + 0.1328j),
    ("interference", "test", 4): (3, ("LTE", 500, -2_276_000, 2_223_000, 29.934), 0.1194 - 0.1247j),
    ("mathworks", "mixed", 0): (2, ("LTE", None, 21_212_000, 30_211_000, 44.637), -0.0211 + 0.0294j),
}


@pytest.mark.parametrize(("preset", "split", "index"), RELEASED_SCENES)
def test_preset_reproduces_released_scene(preset, split, index):
    truth_count, (label, pci, low_hz, high_hz, snr_db), sample = RELEASED_SCENES[preset, split, index]
    (scene,) = ShardJob(preset, split, 0, index, 1).generate_scenes()
    carrier = [truth for truth in scene.truth if truth.label != "Unknown"][-1]
    assert len(scene.truth) == truth_count
    assert (carrier.label, carrier.facts.get("pci"), carrier.low_hz, carrier.high_hz) == (
        label,
        pci,
        low_hz,
        high_hz,
    )
    assert carrier.snr_db == pytest.approx(snr_db, abs=0.01)
    # Rounding differs between CPUs and NumPy versions, by at most one step of the 8-bit ADC.
    assert scene.samples[1000] == pytest.approx(sample, abs=0.012)


def test_released_scenes_cover_all_presets():
    assert {preset for preset, _, _ in RELEASED_SCENES} == set(PRESETS)


@pytest.mark.parametrize("seed", range(25))
def test_field_scene_is_deterministic_with_labels_inside_frame(seed):
    rate_khz, duration_ms = [(1920, 40), (7680, 20), (20_000, 5), (61_440, 2), (250, 10)][seed % 5]
    allow_cellular = seed % 2 == 0
    scene, repeated_scene = (
        generate_field_scene(np.random.default_rng(seed), rate_khz, duration_ms, allow_cellular)
        for _ in range(2)
    )
    assert np.array_equal(scene.samples, repeated_scene.samples)  # also fails on NaN
    assert len(scene.samples) == rate_khz * duration_ms
    for truth in scene.truth:
        assert -rate_khz * 500 <= truth.low_hz < truth.high_hz <= rate_khz * 500
        assert 0 <= truth.start_s < truth.stop_s <= duration_ms / 1e3
        assert truth.label == "Unknown" or allow_cellular


@pytest.mark.parametrize(
    ("preset", "expected_labels"),
    [
        ("rough", {"LTE", "NR", "Unknown"}),
        ("refarmed", {"LTE", "Unknown"}),
        ("leaky", {"LTE", "NR", "Unknown"}),
    ],
)
def test_hard_negative_preset_labels_its_classes_inside_capture_bandwidth(preset, expected_labels):
    actual_labels = set()
    for index in range(40):
        (scene,) = ShardJob(preset, "train", 0, index, 1).generate_scenes()
        assert 0 < np.abs(scene.samples.view(np.float32)).max() <= 1
        nyquist_hz = scene.sample_rate / 2
        assert all(-nyquist_hz <= truth.low_hz < truth.high_hz <= nyquist_hz for truth in scene.truth)
        actual_labels |= {truth.label for truth in scene.truth}
    assert actual_labels == expected_labels


def test_mathworks_image_has_frequency_on_last_axis(tmp_path):
    (tmp_path / "shard").write_bytes(ShardJob("mathworks", "train", 0, 0, 1).generate_shard())
    arrays = shards.read_shard(tmp_path / "shard").arrays
    image, is_labeled = arrays["picture"][0], arrays["mask"][0, 0, 2::4] > 0
    assert is_labeled[image.mean(0).argmax()]
    assert np.ptp(image.mean(0)) > np.ptp(image.mean(1))
