"""Signal-processing layers that train in PyTorch and run in ONNX, after Zhe Zhang's hCNN.

Feature maps have shape [batch, channels, height, width] and vectors [batch, features], real or complex.
"""

from .activations import ComplexLeakyReLU, ComplexReLU, ComplexSigmoid, Modulus
from .branches import Channel, Parallel
from .complex_layers import (
    ComplexAvgPool2d,
    ComplexBatchNorm,
    ComplexConv2d,
    ComplexDropout,
    ComplexLinear,
    ComplexMaxPool2d,
)
from .compressed_sensing import CompressedSensing
from .lag_strength import LagStrength
from .matched_filter import MatchedFilter, blur
from .pca import PCA, CovariancePCA
from .transforms import DWT, FFT, Abs, Arg, Imag, Real

__all__ = [
    "DWT", "FFT", "PCA", "Abs", "Arg", "Channel", "ComplexAvgPool2d", "ComplexBatchNorm", "ComplexConv2d",
    "ComplexDropout", "ComplexLeakyReLU", "ComplexLinear", "ComplexMaxPool2d", "ComplexReLU",
    "ComplexSigmoid", "CompressedSensing", "CovariancePCA", "Imag", "LagStrength", "MatchedFilter", "Modulus",
    "Parallel", "Real", "blur",
]  # fmt: skip
