"""A network as PyTorch source code. Nothing here imports PyTorch.

- `model`, `script` and `readme` write the three files. `outputs` decodes each task, and `helpers` has the source of
  what PyTorch lacks.
- `dataflow` finds which values each method needs, and `modules` writes a class for each block.
- `layers` writes the nodes that `torch.nn` has. `printing` and `operations` write all others op by op.
- `methods`, `statements`, `classes` and `weights` hold the code while it is written.
- `names` makes identifiers, and `wrapping` breaks lines.
"""

from .model import TorchCode, generate
from .readme import readme
from .script import training_script

__all__ = ["TorchCode", "generate", "readme", "training_script"]
