"""Writing a network as ONNX.

- `model` puts the file together. `graph_builder` collects ONNX nodes, and `writer` walks the tensor graph.
- `arithmetic`, `windows` and `sequences` register a rule for each op. The op's class documents what it computes.
- `boundary` writes what lies around the network, from `encoding`, `series` and `outputs`. `imported_boundary` does so
  for an imported network.
- `inputs` says how columns enter the file. Each input kind has a form in `input_forms`, and one in `plain_forms`.
"""

from .boundary import Boundary
from .imported_boundary import ImportedBoundary, boundary_for
from .model import METADATA_KEY, onnx_model

__all__ = ["METADATA_KEY", "Boundary", "ImportedBoundary", "boundary_for", "onnx_model"]
