"""A model as a folder of Python that needs NumPy alone, and Pillow for images.

`network` prints the ops, `front` has the texts that users open first, `copying` copies the runtime and the reference
kernels, and `folder` puts them together.
"""

from .folder import write_predictor

__all__ = ["write_predictor"]
