"""The words of a question: which tell little, and what else the manual may call the others."""

import re

_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about am an and any are as at be but by can could did do does for from get gradwire has have how i if in
        into is it its me mean my need of on or please s should so t than that the their them then there these this to
        very want was we what when where which who why will with would you your""",
    )
)
VAGUE_WORDS = frozenset(
    re.findall(
        r"\w+",
        """after all also another before change each far find give go just keep know let look make many more much once
        one only other others own put see set show some still supported take tell two use used using way work""",
    )
)
"""A question has these whatever it is about, though some are rare in the manual."""

_SPELLINGS = (("is", "iz"), ("ys", "yz"), ("our", "or"), ("grey", "gray"))
"""British and American. A variant that is no word matches nothing."""
_SYNONYMS = (
    ("plot", "chart"),
    ("picture", "photo", "image"),
    ("diagram", "figure"),
    ("dataframe", "data frame"),
    ("plugin", "plug in"),
    ("shortcut", "hotkey"),
    ("finetune", "fine tune"),
    ("excel", "spreadsheet"),
    ("dataset", "data set"),
    ("delete", "remove"),
    ("empty", "blank"),
    ("ignore", "exclude", "leave out"),
    ("internet", "offline"),
    ("backprop", "backpropagation"),
    ("imbalanced", "unbalanced"),
    ("folder", "directory"),
    ("multiple", "several"),
)
_MAX_WORDS = 24


def split_words(text: str) -> list[str]:
    """Return all the words of a text, in lower case."""
    return re.findall(r"[^\W_]+", text.lower())


def key_words(text: str) -> list[str]:
    """Return a text's words once each, without stop words unless it has no others."""
    words = split_words(text)
    return list(dict.fromkeys([word for word in words if word not in _STOP_WORDS] or words))[:_MAX_WORDS]


def variants(word: str) -> list[str]:
    """Return a word with its other spellings and its synonyms."""
    spellings = {word.replace(*pair) for both in _SPELLINGS for pair in (both, both[::-1])} if len(word) > 3 else ()
    synonyms = (other for group in _SYNONYMS if word.removesuffix("s") in group for other in group)
    return sorted({word, *spellings, *synonyms})
