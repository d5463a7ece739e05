"""Reimplementations of the MathWorks example's four networks. The input is a square RGB spectrogram."""

import matplotlib
import torch
from gnuradio.specsense.classes import CLASSES
from gnuradio.specsense.errors import DependencyError
from gnuradio.specsense.geometry import STFT_FRAMES_PER_ROW
from torch import Tensor, nn
from torch.nn import functional as F

DEEPLAB_ENCODERS = {
    "resnet18": "tu-resnet18.a1_in1k",
    "mobilenetv2": "tu-mobilenetv2_100.ra_in1k",
    "resnet50": "tu-resnet50.a1_in1k",
}


class RgbNetwork(nn.Module):
    """`body` maps [frames, 3, input_size, input_size] to logits of that size. `colormap` is [256, 3]."""

    colormap: Tensor
    class_weights: Tensor

    def __init__(self, body: nn.Module, input_size: int, colormap: Tensor) -> None:
        super().__init__()
        self.body, self.input_size = body, input_size
        self.register_buffer("colormap", colormap, persistent=False)
        self.register_buffer("class_weights", torch.ones(len(CLASSES)), persistent=False)

    def to_grayscale(self, image: Tensor) -> Tensor:
        """Resize `image`, and min-max normalize each frame to 0..255, as the MathWorks example does."""
        resized = F.interpolate(image[:, None], (self.input_size, self.input_size), mode="nearest-exact")[
            :, 0
        ]
        min_db, max_db = resized.amin((1, 2), keepdim=True), resized.amax((1, 2), keepdim=True)
        return (255 * (resized - min_db) / (max_db - min_db + 1e-3)).round()

    def compute_logits(self, grayscale: Tensor) -> Tensor:
        return self.body(self.colormap[grayscale.long()].permute(0, 3, 1, 2))

    def compute_scores(self, grayscale: Tensor, row_count: int, column_count: int) -> Tensor:
        probabilities = self.compute_logits(grayscale).softmax(1)
        return F.interpolate(probabilities, (row_count, column_count), mode="bilinear")

    def forward(self, image: Tensor, spectrum: Tensor, lags: Tensor) -> Tensor:
        row_count, column_count = image.shape[1] // STFT_FRAMES_PER_ROW, image.shape[2]
        return self.compute_scores(self.to_grayscale(image), row_count, column_count)

    def compute_loss(self, batch: dict[str, Tensor]) -> Tensor:
        return F.cross_entropy(
            self.compute_logits(batch["picture"]), batch["mask"].long(), self.class_weights
        )


def _create_viridis_colormap() -> Tensor:
    return torch.tensor(matplotlib.colormaps["viridis"](range(256))[:, :3], dtype=torch.float32)


def create_custom_network() -> RgbNetwork:
    """Return an encoder-decoder of four convolutions and four transposed convolutions, 128 filters each."""
    layers: list[nn.Module] = []
    for in_channels in (3, 128, 128, 128):
        layers += [nn.Conv2d(in_channels, 128, 3, padding=1), nn.MaxPool2d(2), nn.ReLU(inplace=True)]
    for _ in range(4):
        layers += [nn.ConvTranspose2d(128, 128, 4, 2, 1), nn.ReLU(inplace=True)]
    layers.append(nn.Conv2d(128, len(CLASSES), 1))
    # MATLAB's defaults: Glorot initialization, zero bias, and zero-centered input with a range of 255.
    for layer in layers:
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and layer.bias is not None:
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
    colormap = _create_viridis_colormap()
    return RgbNetwork(nn.Sequential(*layers), 128, 255 * (colormap - colormap.mean(0)))


def create_deeplab_network(encoder: str, pretrained: bool) -> RgbNetwork:
    try:
        from segmentation_models_pytorch import DeepLabV3Plus
    except ImportError as error:
        raise DependencyError(
            f"{encoder} needs segmentation-models-pytorch; pip install './training[deeplab]'"
        ) from error
    body = DeepLabV3Plus(DEEPLAB_ENCODERS[encoder], encoder_weights=pretrained or None, classes=len(CLASSES))
    imagenet_mean, imagenet_std = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    return RgbNetwork(body, 256, (_create_viridis_colormap() - imagenet_mean) / imagenet_std)
