"""Where a problem comes from, and the edits that remove it."""

from .causes import Cause, cause_of
from .fixes import Configure, Fix
from .lineage import inputs_of
from .search import fixes_of

__all__ = ["Cause", "Configure", "Fix", "cause_of", "fixes_of", "inputs_of"]
