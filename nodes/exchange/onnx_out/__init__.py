"""Writing a network as ONNX.

- `model` puts the file together. `graph_builder` collects ONNX nodes, and `writer` walks the tensor graph.
- `arithmetic`, `windows` and `sequences` register a rule for each op. The op's class documents what it computes.
- `boundary` writes what lies around the network, from `encoding`, `series`, `input_forms` and `outputs`.
  `imported_boundary` does so for an imported network.
"""

from .boundary import Boundary
from .imported_boundary import ImportedBoundary
from .model import METADATA_KEY, onnx_model

__all__ = ["METADATA_KEY", "Boundary", "ImportedBoundary", "onnx_model"]
