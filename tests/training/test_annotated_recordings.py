import json
import tarfile

import pytest
from gnuradio.specsense.errors import TrainingError
from specsense_train import datasets, shards
from specsense_train.annotated_recordings import convert_to_shards
from support import generate_noise

LTE_LABELS = ("lte", "LTE, B3", "LTE20", "TD-LTE", " 4G ", "4GLTE", "FDDLTE", "E-UTRA", "LTE TDD UL/DL")
NR_LABELS = ("NR(n78)", "5G/NR", "5gnr", "band_n78_NR", "n78NR")
UNKNOWN_LABELS = ("nRF24", "Wi-Fi 2.4G", "Wi-Fi 5GHz", "filter test", "low SNR", "LTE uplink")
NOISE_LABELS = ("Noise", "background noise", "noise_floor 2")
AMBIGUOUS_LABELS = ("LTE/NR", "5G WiFi", "non-LTE", "Noise jammer", "LTE noise")


def write_noise_recording(stem, *annotations, sample_rate=1e6):
    stem.parent.mkdir(parents=True, exist_ok=True)
    generate_noise(4000).tofile(stem.with_suffix(".sigmf-data"))
    global_fields = {"core:datatype": "cf32_le", "core:sample_rate": sample_rate}
    metadata_path = stem.with_suffix(".sigmf-meta")
    metadata_path.write_text(json.dumps({"global": global_fields, "annotations": annotations}))
    return metadata_path


def convert_to_class_labels(directory, *annotations):
    (shard_path,) = convert_to_shards(write_noise_recording(directory / "a", *annotations), directory / "a")
    return [signal.label for signal in shards.read_shard(shard_path).truth[0]]


def write_indexed_recordings(directory, names):
    """Store each recording's index as its SNR, which identifies it after conversion to a shard."""
    for index, name in enumerate(names):
        write_noise_recording(directory / name, {"core:label": "LTE", "specsense:snr_db": str(index)})
    return directory


def read_recording_indices(shard_paths):
    return [shards.read_shard(path).truth[0][0].snr_db for path in shard_paths]


@pytest.mark.parametrize(
    ("text", "expected"),
    [(text, ["LTE"]) for text in LTE_LABELS]
    + [(text, ["NR"]) for text in NR_LABELS]
    + [(text, ["Unknown"]) for text in UNKNOWN_LABELS]
    + [(text, []) for text in NOISE_LABELS],
)
def test_conversion_maps_free_text_label_to_class(tmp_path, text, expected):
    assert convert_to_class_labels(tmp_path, {"core:sample_start": 0, "core:label": text}) == expected


@pytest.mark.parametrize("annotations", [[], [{}]] + [[{"core:label": text}] for text in AMBIGUOUS_LABELS])
def test_conversion_rejects_missing_or_ambiguous_label(tmp_path, annotations):
    with pytest.raises(TrainingError, match="label"):
        convert_to_class_labels(tmp_path, *annotations)


@pytest.mark.parametrize(
    ("fields", "sample_rate", "expected"),
    [
        ({"core:sample_count": 0.004}, 1e6, "core:sample_count must be at least 1"),
        ({"core:freq_lower_edge": "0,1e6"}, 1e6, "core:freq_lower_edge"),
        ({"specsense:snr_db": [3]}, 1e6, "specsense:snr_db"),
        (
            {"core:freq_lower_edge": 805e6, "core:freq_upper_edge": 806e6},
            1e6,
            "outside the capture bandwidth",
        ),
        ({}, 1.92, "rate"),
    ],
)
def test_conversion_error_includes_recording_path_once(tmp_path, fields, sample_rate, expected):
    path = write_noise_recording(tmp_path / "a", {"core:label": "LTE"} | fields, sample_rate=sample_rate)
    with pytest.raises(TrainingError, match=expected) as error_info:
        convert_to_shards(path, tmp_path / "a")
    assert str(error_info.value).count(str(path)) == 1


def test_conversion_prints_each_warning_once(tmp_path, capsys):
    for name in "ab":
        write_noise_recording(tmp_path / name, *({"core:label": text} for text in ("Wi-Fi", "Unknown", "4G")))
    beyond_end = {"core:label": "LTE", "core:sample_start": 9000, "core:sample_count": 10}
    write_noise_recording(tmp_path / "c", beyond_end)
    datasets.collect_evaluation_shards([tmp_path], tmp_path)
    label_warning, truncation_warning = capsys.readouterr().err.splitlines()
    assert label_warning == "the label 'Wi-Fi' is mapped to the class Unknown"
    assert "c.sigmf-data ends before" in truncation_warning


def test_datasets_hold_out_every_tenth_recording(tmp_path):
    directory = write_indexed_recordings(tmp_path / "recordings", "abcdefghijkl")
    train, validation = map(read_recording_indices, datasets.collect_training_shards([directory], tmp_path))
    assert len(validation) == 2
    assert sorted(train + validation) == list(range(12))


def test_datasets_assign_splits_by_subdirectory(tmp_path):
    directory = write_indexed_recordings(tmp_path / "recordings", ["a", "train/a", "Validation/a", "test/a"])
    assert list(map(read_recording_indices, datasets.collect_training_shards([directory], tmp_path))) == [
        [0, 1],
        [2],
    ]
    assert read_recording_indices(datasets.collect_evaluation_shards([directory], tmp_path)) == [3]


def test_datasets_include_compressed_archive(tmp_path):
    directory = write_indexed_recordings(tmp_path / "recordings", "ab")
    with tarfile.open(directory / "b.sigmf.gz", "w:gz") as archive:
        for path in sorted(directory.glob("b.sigmf-*")):
            archive.add(path, path.name)
            path.unlink()
    assert read_recording_indices(datasets.collect_evaluation_shards([directory], tmp_path)) == [0, 1]
