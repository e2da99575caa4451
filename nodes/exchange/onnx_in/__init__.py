"""From an ONNX file to a graph of ordinary nodes with weights. Importing this imports onnx.

- `reading` loads the file safely, and `inputs_outputs` works out its batch axis and layouts.
- `conversion` traces its nodes. Those that do not depend on the data go to `folding`, and the others to a converter,
  which `context` registers.
- `pointwise`, `products`, `windows`, `norms` and `shapes` hold the converters. They build the nodes of `draft`, and
  track each tensor's element order with `layout`.
- `patterns` rewrites the file's nodes beforehand, and `merging` fuses ours afterwards.
"""

from .context import Unsupported
from .conversion import Conversion, convert
from .inputs_outputs import fixed_batch
from .reading import OnnxFile, read_onnx

__all__ = ["Conversion", "OnnxFile", "Unsupported", "convert", "fixed_batch", "read_onnx"]
