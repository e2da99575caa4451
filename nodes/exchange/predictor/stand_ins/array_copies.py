"""Reading a .npy file."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def read_npy(path: Path) -> NDArray[Any]:
    """Map the file, since it need not fit in memory."""
    return np.lib.format.open_memmap(path, "r")
