"""The only ways by which a user's text reaches generated code: as a name, or as harmless prose."""

from __future__ import annotations

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable
from itertools import count

from .helpers import HELPERS

_LONGEST = 28
_SIGNS = str.maketrans("×·−–’", "x*--'")
_MODULE_HAS = """
add_module apply bfloat16 buffers call_super_init children compile cpu cuda double dump_patches eval extra_repr float
forward get_buffer get_extra_state get_parameter get_submodule half ipu load_state_dict modules mtia named_buffers
named_children named_modules named_parameters parameters register_backward_hook register_buffer register_forward_hook
register_forward_pre_hook register_full_backward_hook register_module register_parameter set_extra_state set_submodule
register_state_dict_pre_hook share_memory smart_apply state_dict to to_empty train training type xpu zero_grad
"""
_FILE_HAS = "self torch nn math load safetensors F Path Tensor Model WEIGHTS l I O"

ATTRIBUTES = frozenset({*keyword.kwlist, *_MODULE_HAS.split(), "predict", "losses", "decide"})
VARIABLES = frozenset({*keyword.kwlist, *dir(builtins), *_FILE_HAS.split(), *HELPERS})


def _words(text: str) -> list[str]:
    return re.findall(r"[A-Za-z0-9]+", unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode())


def identifier(*wishes: str) -> str:
    """Make a lower-case identifier from the first of these texts that has a Latin letter or a digit."""
    name = "_".join(next(filter(None, map(_words, wishes)), ["node"])).lower()
    return (f"node_{name}" if name[0].isdigit() else name)[:_LONGEST].rstrip("_")


def class_name(*wishes: str) -> str:
    """Make a CamelCase name from the first of these texts that has a Latin letter or a digit."""
    name = "".join(word[0].upper() + word[1:] for word in next(filter(None, map(_words, wishes)), ["Block"]))
    return (f"Block{name}" if name[0].isdigit() else name)[:_LONGEST]


def prose(text: str) -> str:
    """Reduce a text to one line that can neither end a docstring or a comment, nor be read as markup."""
    spelled = re.sub("[\u03b1-\u03c9]", lambda letter: unicodedata.name(letter[0]).split()[-1].lower(), text)
    plain = unicodedata.normalize("NFKD", spelled.translate(_SIGNS)).encode("ascii", "ignore").decode()
    return " ".join(re.sub(r"[^A-Za-z0-9.,;:()'+*=/_-]", " ", plain).split()) if _words(plain) else ""


class Namespace:
    """Hands out each name once."""

    def __init__(self, reserved: Iterable[str] = (), joint: str = "_") -> None:
        self._taken, self._joint = set(reserved), joint

    def __contains__(self, name: str) -> bool:
        return name in self._taken

    def claim(self, stem: str) -> str:
        """Return the stem, numbered if it is taken, and mark that name as taken."""
        numbered = (f"{stem}{self._joint}{number}" for number in count(2))
        name = stem if stem not in self else next(name for name in numbered if name not in self)
        self._taken.add(name)
        return name
