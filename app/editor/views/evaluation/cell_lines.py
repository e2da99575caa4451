"""A sample's cells, broken into lines so that no name is parted from its value."""

from __future__ import annotations

from collections.abc import Callable, Sequence

_JOINT = " · "


def _pieces(cell: str, fits: Callable[[str], bool]) -> list[str]:
    """A cell that is longer than a line, as a text may be, is broken between its words."""
    if fits(cell):
        return [cell]
    lines: list[str] = []
    for word in cell.split():
        if lines and fits(f"{lines[-1]} {word}"):
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def cell_lines(cells: Sequence[str], fits: Callable[[str], bool], max_lines: int) -> list[str]:
    """Join cells into at most so many lines, each of which `fits`. The last counts the cells that find no room."""
    lines: list[list[str]] = []
    for place, cell in enumerate(cells):
        if lines and fits(_JOINT.join([*lines[-1], cell])):
            lines[-1].append(cell)
            continue
        pieces, room = _pieces(cell, fits), max_lines - len(lines)
        if len(pieces) > room and not lines:  # A long text is better begun than left out.
            pieces = [*pieces[: room - 1], " ".join(pieces[room - 1 :])]
        elif len(pieces) > room:
            left_out = len(cells) - place
            while lines[-1] and not fits(_JOINT.join([*lines[-1], f"and {left_out:,} more"])):
                lines[-1].pop()
                left_out += 1
            lines[-1].append(f"and {left_out:,} more")
            break
        lines += [[piece] for piece in pieces]
    return [_JOINT.join(line) for line in lines]
