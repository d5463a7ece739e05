import numpy as np
import torch
from gnuradio.specsense import FrontEnd
from gnuradio.specsense.classes import UNKNOWN
from specsense_train import shards
from specsense_train.batches import ShardLoader, to_tensors
from specsense_train.labels import Truth
from support import generate_noise


def write_tone_burst_shard(path):
    """Write one frame of 10 ms at 20 MS/s, with a tone at 3 MHz from 2 to 5 ms."""
    samples = generate_noise(200_000) / 100
    samples[40_000:100_000] += np.exp(2j * np.pi * 0.15 * np.arange(60_000))
    frame, truth = FrontEnd(20e6).analyze(samples), [Truth("Unknown", 2.9e6, 3.1e6, 0.002, 0.005)]
    path.write_bytes(
        shards.encode_shard(shards.stack_frames(20e6, [(shards.create_frame_arrays(frame, truth), truth)]))
    )
    return path


def test_shard_loader_without_seed_applies_no_augmentation(tmp_path):
    path = write_tone_burst_shard(tmp_path / "shard")
    ((batch, _),) = ShardLoader([path], 1, None).generate_batches(0)
    torch.testing.assert_close(batch, to_tensors(shards.read_shard(path).arrays))


def test_augmentation_keeps_features_and_targets_aligned(tmp_path):
    loader = ShardLoader([write_tone_burst_shard(tmp_path / "shard")], 1, 0)
    transforms = set()
    for step in range(20):
        ((batch, _),) = loader.generate_batches(step)
        mask, image = batch["mask"][0], batch["image"][0]
        column = int(image.mean(0).argmax())
        rows_db = image[:, column].reshape(len(mask), -1).mean(1)
        assert torch.equal(rows_db > (rows_db.min() + rows_db.max()) / 2, mask[:, column] == UNKNOWN)
        assert batch["shares"][0, UNKNOWN, column] > 0.9
        assert batch["spectrum"][0].reshape(mask.shape[1], -1).amax(1).argmax() == column
        transforms.add((mask.shape[1], column > mask.shape[1] / 2, int(mask[:, column].argmax())))
    # The crop width, the inversion and the time shift each take more than one value.
    assert all(len(set(values)) > 1 for values in zip(*transforms, strict=True))
