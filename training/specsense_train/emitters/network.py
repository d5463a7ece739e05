"""The network that classifies a burst from its features and from the relative timing of its neighbors."""

import torch
from gnuradio.specsense.classification.features import (
    DELAY_MS,
    DURATION_MS,
    FEATURE_COUNT,
    FREQUENCY_STEP_MHZ,
    IS_PRESENT,
    NEIGHBOR_COUNT,
)
from torch import Tensor, nn
from torch.nn import functional as F

_EMBEDDING_SIZE, _HIDDEN_SIZE = 48, 128


class _QuantizedEmbedding(nn.Embedding):
    """Embeds a scalar, quantized in bins that are uniform up to `knee` and logarithmic above it.

    The delays between periodic bursts have narrow peaks, on which linear layers converge slowly.
    """

    def __init__(self, knee: float, first_bin_width: float, max_value: float) -> None:
        self._knee, self._bins_per_log = knee, knee / first_bin_width
        bin_count = int(self._bins_per_log * torch.tensor(max_value / knee).log1p()) + 1
        super().__init__(bin_count, _EMBEDDING_SIZE)
        nn.init.zeros_(self.weight)

    def forward(self, values: Tensor) -> Tensor:
        bins = self._bins_per_log * torch.log(1 + values.abs() / self._knee)
        return super().forward(bins.clamp(max=self.num_embeddings - 1).long())


class BurstNetwork(nn.Module):
    """Outputs `class_count` class logits, an out-of-distribution logit and a same-emitter logit per neighbor.

    The attribute names are state_dict keys in stored checkpoints.
    """

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.delays = _QuantizedEmbedding(12, 0.05, 200)  # of DELAY_MS
        self.steps = _QuantizedEmbedding(0.3, 0.05, 80)  # of FREQUENCY_STEP_MHZ
        self.lengths = _QuantizedEmbedding(0.8, 0.025, 2000)  # of DURATION_MS
        self.traits = nn.Linear(FEATURE_COUNT + 1, _EMBEDDING_SIZE)  # feature projection
        self.own = nn.Sequential(  # anchor encoder
            nn.Linear(_EMBEDDING_SIZE, _HIDDEN_SIZE), nn.ReLU(), nn.Linear(_HIDDEN_SIZE, _EMBEDDING_SIZE)
        )
        self.pair = nn.Linear(_EMBEDDING_SIZE, _EMBEDDING_SIZE)  # anchor-neighbor pair encoder
        self.kinship = nn.Linear(_EMBEDDING_SIZE, 1)  # same-emitter head
        self.head = nn.Sequential(
            nn.Linear(3 * _EMBEDDING_SIZE, _HIDDEN_SIZE),
            nn.ReLU(),
            nn.Linear(_HIDDEN_SIZE, _HIDDEN_SIZE),
            nn.ReLU(),
            nn.Linear(_HIDDEN_SIZE, class_count + 1),
        )

    def forward(self, features: Tensor) -> Tensor:
        delays, steps, durations = (
            features[..., index] for index in (DELAY_MS, FREQUENCY_STEP_MHZ, DURATION_MS)
        )
        compressed = [
            delays.sign(),
            (delays.abs() / 10 + 0.1).log(),
            (steps + 0.2).log(),
            (durations + 0.1).log(),
        ]
        inputs = torch.cat([torch.stack(compressed, 2), features[..., IS_PRESENT:]], 2)
        bursts = self.traits(inputs) + self.lengths(durations)
        anchor = self.own(bursts[:, 0])
        pairs = bursts[:, 1:] + anchor[:, None] + self.delays(delays[:, 1:]) + self.steps(steps[:, 1:])
        pairs = F.relu(self.pair(F.relu(pairs))) * features[:, 1:, IS_PRESENT, None]
        same_emitter_logits = self.kinship(pairs)
        same_emitter_sum = (same_emitter_logits.sigmoid() * pairs).sum(1) / 4
        class_logits = self.head(torch.cat([anchor, same_emitter_sum, pairs.mean(1)], 1))
        return torch.cat([class_logits, same_emitter_logits[..., 0]], 1)

    def compute_loss(self, batch: dict[str, Tensor]) -> Tensor:
        output, is_present = self(batch["features"]), batch["features"][:, 1:, IS_PRESENT]
        class_loss = F.cross_entropy(output[:, :-NEIGHBOR_COUNT], batch["labels"])
        return class_loss + F.binary_cross_entropy_with_logits(
            output[:, -NEIGHBOR_COUNT:], batch["same_emitter"], is_present
        )
