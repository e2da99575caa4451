"""Every op of the engine."""

from .activations import Curve, CurveGradient, CurveName, Rectify, RectifyGradient, Softmax
from .arithmetic import Add, Affine, Multiply, Power, Reduce, Spread, Subtract, mean_of_all
from .draws import STEP_KEY, DropoutMask, step_key
from .fused import FusedConvolve, FusedProject, RectifyBiasGradient
from .leaves import Assign, Constant, Initializer, Input, Leaf, Parameter, State
from .linear import Outer, Project
from .losses import SoftmaxLoss, SoftmaxLossGradient
from .normalization import BatchNorm, BatchNormGradient
from .shapes import Concatenate, Reshape, Slice
from .updates import AdamUpdate, MomentumUpdate
from .windows import (
    AveragePool,
    AveragePoolGradient,
    Convolve,
    ConvolveFilterGradient,
    ConvolveInputGradient,
    MaxPool,
    MaxPoolGradient,
    Window,
)

__all__ = [
    "STEP_KEY",
    "AdamUpdate",
    "Add",
    "Affine",
    "Assign",
    "AveragePool",
    "AveragePoolGradient",
    "BatchNorm",
    "BatchNormGradient",
    "Concatenate",
    "Constant",
    "Convolve",
    "ConvolveFilterGradient",
    "ConvolveInputGradient",
    "Curve",
    "CurveGradient",
    "CurveName",
    "DropoutMask",
    "FusedConvolve",
    "FusedProject",
    "Initializer",
    "Input",
    "Leaf",
    "MaxPool",
    "MaxPoolGradient",
    "MomentumUpdate",
    "Multiply",
    "Outer",
    "Parameter",
    "Power",
    "Project",
    "Rectify",
    "RectifyBiasGradient",
    "RectifyGradient",
    "Reduce",
    "Reshape",
    "Slice",
    "Softmax",
    "SoftmaxLoss",
    "SoftmaxLossGradient",
    "Spread",
    "State",
    "Subtract",
    "Window",
    "mean_of_all",
    "step_key",
]
