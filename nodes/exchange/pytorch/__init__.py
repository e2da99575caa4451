"""A network as PyTorch source code. Nothing here imports PyTorch."""

from .model import Code, generate
from .readme import readme
from .script import training_script

__all__ = ["Code", "generate", "readme", "training_script"]
