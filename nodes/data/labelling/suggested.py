"""Keeping accepted suggestions out of every score, since a network would be scored on its own answers."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...numerals import counted
from ...runtime.new_rows.rows import NewRows
from ...runtime.new_rows.screening import NoTarget

ENOUGH_TO_SCORE = 20
"""An accuracy on fewer images than this says little."""
_WANTED_TO_SCORE = 50
LABEL_BY_HAND = "Label more images by hand in the gallery. Confirming an image's existing label counts too."


class OnlySuggested(NoTarget):
    """All labels of some images are accepted suggestions."""


def validation_share(share: float, by_hand: int, suggested: int) -> float:
    """Raise the share of the user's own labels that is held back while they are few, to at most a half.

    Each further image that is held back needs an accepted suggestion to take its place in training.
    """
    if not by_hand:
        return share
    wanted = min(_WANTED_TO_SCORE, by_hand / 2, share * by_hand + suggested)
    return max(share, wanted / by_hand)


def without_suggested(rows: NewRows, suggested: NDArray[np.bool_], where: str) -> NewRows:
    """Take the marked rows out of those that are to be scored, and say so."""
    left_out = suggested[rows.usable]
    if not left_out.any():
        return rows
    if left_out.all():
        raise OnlySuggested(f"Every label in {where} is an accepted suggestion, so none is scored. {LABEL_BY_HAND}")
    notice = f"The scores leave out {counted(int(left_out.sum()), 'accepted suggestion')} in {where}."
    samples, usable = rows.samples.only(~left_out), rows.usable & ~suggested
    return replace(rows, samples=samples, usable=usable, notices=[*rows.notices, notice])


def training_notice(suggested: int, validation: int) -> str:
    """Say what becomes of so many accepted suggestions, and whether enough images are left to validate on."""
    if not suggested:
        return ""
    notice = f"Training uses {counted(suggested, 'accepted suggestion')}, but only labels given by hand are scored."
    if validation >= ENOUGH_TO_SCORE:
        return notice
    return f"{notice} Validation has only {counted(validation, 'image')}, too few for a reliable score. {LABEL_BY_HAND}"
