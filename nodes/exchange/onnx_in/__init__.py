"""From an ONNX file to a graph of ordinary nodes with weights. Importing this imports onnx.

- `reading` loads the file safely, `structure` follows its wiring, and `inputs_outputs` determines its batch axis and
  layouts. `classifiers` cuts the labels off its outputs.
- `conversion` makes the graph from what `tracing` gives. There, nodes that do not depend on the data go to `folding`,
  and the others to a converter, which `context` registers.
- `pointwise`, `conditions`, `products`, `windows`, `norms`, `shapes`, `classical` and `control` hold the converters.
  They build the nodes of `draft`, and track each tensor's element order with `layout`. `cells` recognises the loops
  that are recurrent layers.
- `patterns` rewrites the file's nodes beforehand, and `merging` fuses ours afterwards.
"""

from .classifiers import scores_of
from .context import Unsupported
from .conversion import Conversion, convert
from .inputs_outputs import fixed_batch
from .patterns import keep_rows
from .reading import OnnxFile, read_onnx

__all__ = ["Conversion", "OnnxFile", "Unsupported", "convert", "fixed_batch", "keep_rows", "read_onnx", "scores_of"]
