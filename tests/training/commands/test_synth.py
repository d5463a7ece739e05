import shutil

import numpy as np
import sigmf
from specsense_train import shards
from specsense_train.annotated_recordings import convert_to_shards


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_synth_resumes_to_identical_bytes(run_trainer, synth_options, dataset_directory, tmp_path):
    shutil.copytree(dataset_directory, tmp_path, dirs_exist_ok=True)
    next((tmp_path / "train").iterdir()).unlink()
    run_trainer("synth", "--out", tmp_path, *synth_options, "--workers", 1)
    assert read_files(tmp_path) == read_files(dataset_directory)


def test_synth_extends_partial_shard_and_ignores_duplicate_split(run_trainer, tmp_path):
    options = ("--preset", "leaky", "--split", "test", "--workers", 1)
    run_trainer("synth", "--out", tmp_path / "extended", *options, "--frames", 1)
    run_trainer("synth", "--out", tmp_path / "extended", *options, "--frames", 2)
    run_trainer("synth", "--out", tmp_path / "duplicate", *options, "--split", "test", "--frames", 2)
    extended_files = read_files(tmp_path / "extended")
    assert len(extended_files) == 1
    assert extended_files == read_files(tmp_path / "duplicate")


def test_synth_on_dask_cluster_matches_local_output(run_trainer, synth_options, dataset_directory, tmp_path):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0", processes=True
    ) as cluster:
        run_trainer("synth", "--out", tmp_path, *synth_options, "--scheduler", cluster.scheduler_address)
    assert read_files(tmp_path) == read_files(dataset_directory)


def test_synth_sigmf_output_is_valid_and_matches_shard(run_trainer, dataset_directory, tmp_path):
    run_trainer("synth", "--out", tmp_path, "--frames", 4, "--split", "train", "--sigmf")
    expected = shards.read_shard(min((dataset_directory / "train").iterdir()))
    metadata_paths = sorted(tmp_path.glob("*.sigmf-meta"))
    assert len(metadata_paths) == 4
    assert any(expected.truth[:4])
    for index, metadata_path in enumerate(metadata_paths):
        sigmf.fromfile(metadata_path).validate()
        (shard_path,) = convert_to_shards(metadata_path, tmp_path / "converted")
        for name, actual in shards.read_shard(shard_path).arrays.items():
            # A different BLAS thread count can change a sample by one ADC quantization step.
            assert np.mean(np.abs(actual[0].astype(float) - expected.arrays[name][index]) > 0.05) < 0.001
