"""Every op of the engine."""

from .activations import Curve, CurveGradient, CurveName, Rectify, RectifyGradient, Softmax
from .arithmetic import Add, Affine, Multiply, Power, Reduce, Spread, Subtract, mean_of_all
from .draws import STEP_KEY, DropoutMask, Normal, Uniform, step_key
from .fused import FusedConvolve, FusedProject, RectifyBiasGradient
from .leaves import Assign, Constant, Constants, Initializer, Input, Leaf, Parameter, State
from .linear import Outer, Project
from .losses import SoftmaxLoss, SoftmaxLossGradient
from .normalization import BatchNorm, BatchNormGradient
from .sequences import Lookup, LookupGradient, MaxOverSteps, MaxOverStepsGradient, StepMask, WindowCount
from .shapes import Concatenate, Reshape, Slice
from .updates import AdamUpdate, MomentumUpdate
from .warps import Poses, Resample, ResampleGradient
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
    "Constants",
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
    "Lookup",
    "LookupGradient",
    "MaxOverSteps",
    "MaxOverStepsGradient",
    "MaxPool",
    "MaxPoolGradient",
    "MomentumUpdate",
    "Multiply",
    "Normal",
    "Outer",
    "Parameter",
    "Poses",
    "Power",
    "Project",
    "Rectify",
    "RectifyBiasGradient",
    "RectifyGradient",
    "Reduce",
    "Resample",
    "ResampleGradient",
    "Reshape",
    "Slice",
    "Softmax",
    "SoftmaxLoss",
    "SoftmaxLossGradient",
    "Spread",
    "State",
    "StepMask",
    "Subtract",
    "Uniform",
    "Window",
    "WindowCount",
    "mean_of_all",
    "step_key",
]
