"""Making our own processes start and end sooner. A program that only imports Gradwire is left as it is."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _NoPandas:
    """An import hook that hides pandas."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def _spare_pandas() -> None:
    """Keep Arrow from importing pandas, which is slow, only to see whether a list is a Series. It looks just once."""
    import pyarrow as pa

    sys.meta_path.insert(0, hook := _NoPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(hook)


def skip_needless_work() -> None:
    """Spare this process the import of pandas, and the search for garbage at its exit."""
    _spare_pandas()
    atexit.register(gc.freeze)


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Wrap a process's first imports, whose objects last until it ends and need never be searched for garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
