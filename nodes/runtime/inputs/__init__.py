"""The input kinds, one a file: `numbers`, `categories`, `text`, `dates`, `images` and `series`.

A kind is the class of its fitted record. It recognises its cells, is fitted and extended, and then encodes, checks and
previews its values; `base` has that interface. `tensors` are the inputs of an imported network, and `outliers` finds
the numbers to leave out of a fit.

A new kind is listed here. It also needs a starter branch, a picture and an ONNX form, and a test fails without them.
"""

from .base import InputStep
from .categories import OneHot
from .dates import Date
from .images import Pixels
from .numbers import Number
from .text import Tokens

COLUMN_KINDS: dict[str, type[InputStep]] = {kind.column_type: kind for kind in (Number, OneHot, Tokens, Date, Pixels)}
"""The kinds that a table's column can have, by the name of its type, in the order in which users see them."""

OWN_PORTS = {name: kind.port for name, kind in COLUMN_KINDS.items() if kind.port}
"""For each type whose columns do not share the port "features", the name of their port."""
