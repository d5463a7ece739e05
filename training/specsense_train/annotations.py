"""Parses SigMF annotations, and maps their free-text labels to classes."""

import math
import re
from dataclasses import dataclass
from typing import Any

from gnuradio.specsense.classes import CARRIER_LABELS
from gnuradio.specsense.errors import TrainingError

_LABEL_PATTERNS = {
    "LTE": r"(?<![a-z])((4g|fdd|tdd?)?lte(a|[ft]dd)?|e-?utran?|(?<![\d.])4g)(?![a-z])",
    "NR": r"(?<![a-z])((5g)?nr([ft]dd)?|(?<![\d.])5g)(?![a-z])",
}
_NOISE_LABEL_WORDS = {"noise", "background", "floor", "thermal", "receiver", "rx", "pure", "only"}


@dataclass(frozen=True)
class Annotation:
    """A limit of None extends to the end of the recording or the edge of the capture bandwidth."""

    text: str
    label: str
    start_sample: int
    stop_sample: int | None
    low_hz: float | None
    high_hz: float | None
    snr_db: float | None


def _classify_label(text: str) -> str:
    lowercase_text = text.lower()
    words = set(re.findall(r"[^\W\d_]+", lowercase_text))
    if "noise" in words and words <= _NOISE_LABEL_WORDS:
        return "Noise"
    matches = [label for label in CARRIER_LABELS if re.search(_LABEL_PATTERNS[label], lowercase_text)]
    # "5G" can also mean the 5 GHz Wi-Fi band, and "noise jammer" is a signal.
    is_contradicted = words & {"no", "non", "not"} or re.search(r"wi-?fi|wlan|802\.11", lowercase_text)
    if len(matches) > 1 or (matches and is_contradicted) or "noise" in words:
        raise TrainingError(f"the label {text!r} is ambiguous; use LTE, NR, Unknown or Noise")
    is_ue_transmission = words & {"uplink", "ul", "sidelink"} and not words & {"downlink", "dl", "tdd"}
    return matches[0] if matches and not is_ue_transmission else "Unknown"


def _parse_number(fields: dict[str, Any], key: str) -> float | None:
    if key not in fields:
        return None
    try:
        if math.isfinite(value := float(fields[key])):
            return value
    except (TypeError, ValueError):
        pass
    raise TrainingError(f"invalid annotation: {key} must be a finite number, got {fields[key]!r}")


def parse_annotation(fields: dict[str, Any]) -> Annotation:
    """Read the label from core:label, or from core:description, where older tools store it."""
    text = str(fields.get("core:label") or fields.get("core:description") or "").strip()
    if not text:
        raise TrainingError("invalid annotation: missing core:label; add a label or remove the annotation")
    start_sample = _parse_number(fields, "core:sample_start") or 0
    sample_count = _parse_number(fields, "core:sample_count")
    if sample_count is not None and sample_count < 1:
        raise TrainingError(
            f"invalid annotation {text!r}: core:sample_count must be at least 1, got {sample_count:g}"
        )
    return Annotation(
        text=text,
        label=_classify_label(text),
        start_sample=int(start_sample),
        stop_sample=None if sample_count is None else int(start_sample + sample_count),
        low_hz=_parse_number(fields, "core:freq_lower_edge"),
        high_hz=_parse_number(fields, "core:freq_upper_edge"),
        snr_db=_parse_number(fields, "specsense:snr_db"),
    )
