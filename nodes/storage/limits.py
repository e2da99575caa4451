"""How large the things that users give us may be. Each is far above real use; docs/reference/limits.md lists them.

A limit is held before the work that it bounds, so that a small file cannot ask for hours or terabytes.
"""

MAX_GRAPH_BYTES = 32_000_000
MAX_METADATA_BYTES = 100_000_000
"""Of a model. The safetensors format ends here."""
DEEPEST_JSON = 100
MAX_JSON_VALUES = 10_000_000
"""Three bytes of JSON can take sixty of memory."""

MAX_NODES = 100_000
"""As drawn, on the top level or in one block."""
MAX_BLOCKS = 1_000
MAX_BLOCK_SETTINGS = 100
DEEPEST_BLOCKS = 50
MAX_REPEATS = 1_000
FREE_OPENED_NODES = 20_000
"""Any graph may open into this many."""
OPENED_FOR_EACH_DRAWN = 25
MAX_OPENED_NODES = 500_000
WIRES_FOR_EACH_OPENED = 10

MAX_UNITS = 1_000_000
MAX_PIXELS = 512
"""On a side of a kernel, a pool's window or a stride."""
LONGEST_EXPRESSION = 300
LARGEST_EXPRESSION_VALUE = 10**15
MAX_TENSOR_VALUES = 2**32
"""In one array of weights, or in a layer's result for one sample."""
MAX_SAMPLE_VALUES = 2**26
"""That one sample brings to one input."""

MAX_COLUMNS = 100_000
MAX_CELLS = 100_000_000
"""Of a spreadsheet or JSON Lines, where a few cells far apart span a vast table."""
MAX_CLASSES = 5_000
MAX_IMAGE_PIXELS = 170_000_000
"""Just under the point at which Pillow gives up."""

MAX_GROWTH = 100
"""A packed file may unpack to this many times its size, and the free bytes on top."""
FREE_DATA_BYTES = 256_000_000
FREE_BUNDLE_BYTES = 2**25

MAX_ONNX_BYTES = 2**31 - 2**24
"""Protocol buffers, and so the check of an import, end at 2 GB."""
MAX_ONNX_NODES = 100_000
MAX_COMPUTED_CONSTANTS = 2**28
"""The values that an ONNX file's constant nodes may compute, beyond a few copies of its weights."""
