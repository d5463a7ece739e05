"""The spectrogram block, implemented in lib/spectrogram_impl.cc."""

from ..specsense_python import spectrogram

__all__ = ["spectrogram"]
