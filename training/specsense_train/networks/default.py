"""The shipped network: a spectrogram branch and an autocorrelation (lag) branch feed a 1-D U-Net.

It is fully convolutional in time and frequency, so one model supports every sample rate and frame duration.
Feature maps along frequency are [frames, channels, 1, columns], because onnxruntime optimizes only 2-D
convolutions. A suffix such as _4 is the stride of a feature map in columns.

The attribute names of the modules are state_dict keys in checkpoints and exported models: do not rename them.
"""

import torch
from gnuradio.specsense import FRONT_END
from gnuradio.specsense.classes import CLASSES, UNKNOWN
from gnuradio.specsense.geometry import BINS_PER_COLUMN, STFT_FRAMES_PER_ROW
from torch import Tensor, nn
from torch.nn import functional as F

from ..hybrid import LagStrength, Parallel

# Padded to a multiple of 4 complex channels, because onnxruntime pools blocks of 8 real channels.
_LAG_CHANNELS = -(-FRONT_END["lag_planes"] // 4) * 4
_GATE_CHANNELS = 3  # two gains and an offset


def _create_frequency_conv(
    in_channels: int, out_channels: int, kernel_size: int = 1, stride: int = 1, dilation: int = 1
) -> nn.Conv2d:
    padding = (dilation * (kernel_size - 1) + 1 - stride) // 2
    return nn.Conv2d(in_channels, out_channels, (1, kernel_size), (1, stride), (0, padding), (1, dilation))


def _smooth_columns(features: Tensor, width: int) -> Tensor:
    return F.avg_pool2d(features, (1, width), 1, (0, width // 2), count_include_pad=False)


def _upsample_columns(features: Tensor) -> Tensor:
    return F.interpolate(features, scale_factor=(1.0, 4.0))


def _pool_over_time(features: Tensor) -> list[Tensor]:
    return [4 * features.mean(2, keepdim=True), features.amax(2, keepdim=True)]


class _ResidualBlock(nn.Module):
    def __init__(self, channels: int, hidden_channels: int, dilation: int = 1, kernel_size: int = 3) -> None:
        super().__init__()
        self.look = _create_frequency_conv(channels, hidden_channels, kernel_size, dilation=dilation)
        self.mix = _create_frequency_conv(hidden_channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.mix(F.relu(self.look(features)))


class _ImageBranch(nn.Module):
    """Extracts temporal features from the mean-removed spectrogram, at strides of 4 and 16 columns."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Conv2d(1, 16, (6, 4), (STFT_FRAMES_PER_ROW, 4), (1, 0))
        self.coarse = nn.Conv2d(16, 24, (3, 4), (3, 4), (1, 2))
        self.across = nn.Conv2d(24, 24, (1, 3), padding=(0, 1))  # along frequency
        self.during = nn.Conv2d(24, 24, (3, 1), padding=(1, 0))  # along time
        self.everywhere = nn.Conv2d(24, 24, 1, bias=False)  # applied to the minimum over frequency
        self.hint = nn.Conv2d(24, 16, 1)  # top-down connection from stride 16 to stride 4

    def forward(self, centered_image: Tensor) -> tuple[Tensor, Tensor]:
        fine = F.relu(self.fine(centered_image))
        coarse = F.relu(self.across(F.relu(self.coarse(fine))))
        # A change that is common to all frequencies is a receiver artifact: a gain step or overload.
        coarse = F.relu(coarse + self.during(coarse) + self.everywhere(coarse.amin(3, keepdim=True)))
        # The coarse features detect a low-SNR burst in time; the fine features locate its frequency edges.
        fine = F.max_pool2d(fine, (3, 1), (3, 1), (1, 0))
        fine = F.relu(fine + _upsample_columns(self.hint(coarse))[..., : fine.shape[3]])
        # An SSB repeats after 20 ms, half of a frame. Noise and aperiodic bursts do not.
        half = coarse.shape[2] // 2
        periodic = torch.minimum(coarse[:, :, :half], coarse[:, :, half : 2 * half]).amax(2, keepdim=True)
        return (
            torch.cat(_pool_over_time(fine), 1).log1p(),
            torch.cat([*_pool_over_time(coarse), periodic], 1).log1p(),
        )


class _LagBranch(nn.Module):
    """Computes autocorrelation magnitudes at strides of 1, 4 and 16 columns. It has no trainable weights.

    Columns are pooled before the magnitude is taken, so a carrier adds coherently and noise does not.
    """

    def __init__(self) -> None:
        super().__init__()
        self.by_1 = LagStrength(1)
        self.to_4 = nn.AvgPool2d((1, 4))
        smoothing = nn.AvgPool2d((1, 3), 1, (0, 1), count_include_pad=False)
        self.by_4 = Parallel(LagStrength(4), nn.Sequential(smoothing, LagStrength(12)))
        self.by_16 = nn.Sequential(nn.AvgPool2d((1, 12), (1, 4), (0, 6)), LagStrength(48))

    def forward(self, lags: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        padded = F.pad(lags, (0, 0, 0, _LAG_CHANNELS - lags.shape[2]))
        features = padded.reshape(lags.shape[0], 2 * _LAG_CHANNELS, 1, -1)
        pooled = self.to_4(features)
        return self.by_1(features), self.by_4(pooled), self.by_16(pooled)


def _compute_level_features(
    mean_db: Tensor, std_db: Tensor, spectrum: Tensor, log_duration: Tensor
) -> Tensor:
    """Return power features per column. Differences span 0.1 to 60 dB, so a square root compresses them."""
    bins_db = spectrum.reshape(spectrum.shape[0], 1, -1, BINS_PER_COLUMN).permute(0, 3, 1, 2)
    level_db = bins_db.mean(1, keepdim=True)
    differences = [bins_db - _smooth_columns(level_db, 3), level_db - mean_db, 3 * std_db - 2]
    differences += [2 * (mean_db - _smooth_columns(mean_db, width)) for width in (5, 17)]
    differences += [level_db - level_db.flip(3), level_db / 2]  # the mirrored difference detects IQ images
    stacked = torch.cat(differences, 1)
    compressed = stacked / (2 + 8 * stacked.abs()).sqrt()
    return torch.cat(
        [compressed, level_db / 30, torch.ones_like(level_db), log_duration.expand_as(level_db)], 1
    )


class DefaultNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.image = _ImageBranch()
        self.lags = _LagBranch()
        self.column = _create_frequency_conv(_LAG_CHANNELS + BINS_PER_COLUMN + 9, 32)
        self.to_4 = _create_frequency_conv(32, 64, 4, stride=4)
        self.join_4 = _create_frequency_conv(2 * _LAG_CHANNELS + 32, 64)
        self.down_4 = nn.Sequential(_ResidualBlock(64, 48), _ResidualBlock(64, 48, 2))
        self.to_16 = nn.Conv2d(64, 96, (1, 4), (1, 4), (0, 2))
        self.join_16 = _create_frequency_conv(_LAG_CHANNELS + 72, 96)
        self.wide = nn.Sequential(*(_ResidualBlock(96, 80, dilation) for dilation in (1, 2, 4, 8, 1)))
        self.from_16 = _create_frequency_conv(96, 64)
        self.up_4 = nn.Sequential(_ResidualBlock(64, 48, 3), _ResidualBlock(64, 48))
        self.from_4 = _create_frequency_conv(64, 32)
        self.up_1 = _ResidualBlock(32, 24, kernel_size=5)
        self.smooth_rows = nn.Conv2d(1, 1, (1, 12), (1, 4), (0, 4), bias=False)
        nn.init.constant_(self.smooth_rows.weight, 1 / 12)
        self.head = _create_frequency_conv(32, len(CLASSES) + _GATE_CHANNELS)

    def compute_logits(self, image: Tensor, spectrum: Tensor, lags: Tensor) -> tuple[Tensor, Tensor]:
        """Return class logits per column, and the Unknown activity gate, [frames, 1, rows, columns]."""
        frame_count, _, column_count = image.shape
        grouped = image.reshape(frame_count, -1, STFT_FRAMES_PER_ROW, column_count)
        rows = grouped.sum(2)[:, None] / STFT_FRAMES_PER_ROW
        # Time averages are matrix products, which onnxruntime runs ten times faster than reductions.
        row_weights = torch.ones_like(rows[:1, :, :, :1]).mT.softmax(3)
        mean_db = row_weights @ rows
        rows = rows - mean_db
        std_db = (row_weights @ (rows * rows)).sqrt()
        image_4, image_16 = self.image(image[:, None] - mean_db)
        lags_1, lags_4, lags_16 = self.lags(lags)
        levels = _compute_level_features(mean_db, std_db, spectrum, (40 * row_weights[..., :1]).log())

        features_1 = F.relu(self.column(torch.cat([lags_1, levels], 1)))
        features_4 = self.down_4(F.relu(self.to_4(features_1) + self.join_4(torch.cat([lags_4, image_4], 1))))
        features_16 = F.relu(self.to_16(features_4) + self.join_16(torch.cat([lags_16, image_16], 1)))
        upsampled_4 = _upsample_columns(self.from_16(self.wide(features_16)))[..., : features_4.shape[3]]
        features_4 = self.up_4(features_4 + upsampled_4)
        head = self.head(F.relu(self.up_1(features_1 + _upsample_columns(self.from_4(features_4)))))

        # The gate is a per-column affine function of the raw and the frequency-smoothed spectrogram.
        class_logits, offset, gains = head[:, : len(CLASSES)], head[:, -1:], head[:, len(CLASSES) : -1]
        smoothed_term = F.avg_pool2d(gains[:, 1:], (1, 4)) * self.smooth_rows(rows)
        return class_logits, offset + gains[:, :1] / 2 * rows + _upsample_columns(smoothed_term)

    def forward(self, image: Tensor, spectrum: Tensor, lags: Tensor) -> Tensor:
        class_logits, gate_logits = self.compute_logits(image, spectrum, lags)
        noise, nr, lte, unknown = class_logits.softmax(1).split(1, 1)
        active = unknown * gate_logits.sigmoid()
        return torch.cat([noise + unknown - active, nr.expand_as(active), lte.expand_as(active), active], 1)

    def compute_loss(self, batch: dict[str, Tensor]) -> Tensor:
        class_logits, gate_logits = self.compute_logits(batch["image"], batch["spectrum"], batch["lags"])
        # The targets are fractional at band edges, which trains sub-column edge resolution.
        fractions = batch["shares"][:, :, None]
        edge_strength = (fractions - _smooth_columns(fractions, 3))[:, 1:UNKNOWN].abs().sum(1)
        is_near_edge = F.max_pool2d(edge_strength, (1, 3), 1, (0, 1)) > 0.1
        class_loss = F.cross_entropy(class_logits, fractions, reduction="none") * (1 + 2 * is_near_edge)
        active = (batch["mask"] == UNKNOWN).float()[:, None]
        gate_loss = F.binary_cross_entropy_with_logits(
            gate_logits, active, active.amax(2, keepdim=True), reduction="none"
        )
        # The geometric mean of per-column and per-shard weighting gives narrow captures enough weight.
        return (class_loss.mean() + gate_loss.mean()) * (class_loss.numel() / 2560) ** 0.5


class LagAblationNetwork(DefaultNetwork):
    """Has the same parameters and initialization, but replaces the input `lags` with zeros."""

    def compute_logits(self, image: Tensor, spectrum: Tensor, lags: Tensor) -> tuple[Tensor, Tensor]:
        return super().compute_logits(image, spectrum, torch.zeros_like(lags))
