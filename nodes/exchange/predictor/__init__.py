"""A model as a folder of Python that needs NumPy alone, and Pillow for images.

`network` prints the ops. All else in the folder is our own source, which `gathering` copies definition by definition:
the reference kernels, the readers, the preprocessing, and `runtime`. `stand_ins` replace what needs another library.
"""

from .folder import write_network, write_predictor

__all__ = ["write_network", "write_predictor"]
