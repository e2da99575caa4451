"""How a card looks. Colour tells only a few kinds of layer apart, and nothing is lost in grey print."""

from __future__ import annotations

from ...nodes.declaration import Family
from .diagram import FigureCard
from .drawing import INK, MUTED, WHITE, Bounds, Drawing, Text
from .text_metrics import elided, width_of, wrapped

TITLE, DETAIL = 10.5, 9.0
FAULT = "#b3261e"

_PADDING, _LONGEST, _STACK = 8, 200, 5
_GREY = "#f3f4f6", "#8d95a3"
_BLUE, _VIOLET, _YELLOW = ("#e3eefa", "#5585bb"), ("#ece7f7", "#8570b8"), ("#fbf3d9", "#b3953f")
_COLORS: dict[Family | None, tuple[str, str]] = {
    Family.DATA: ("#e4f2e9", "#5a9670"),
    Family.DENSE: _VIOLET,
    Family.CONVOLUTION: _BLUE,
    Family.SEQUENCE: _YELLOW,
    Family.ATTENTION: _YELLOW,
    Family.LOSS: ("#fbe9df", "#c27c54"),
}


class CardStyle:
    """A card's lines of text and its least size. `tags` name the frames that could not be drawn around it."""

    def __init__(self, card: FigureCard, tags: tuple[str, ...] = ()) -> None:
        self.card = card
        self.stack = _STACK if card.repeats > 1 else 0
        self._lines: list[Text] = []
        if card.form in ("port", "joint"):
            self._name = elided(card.title, DETAIL + 0.5, _LONGEST)
            self.height = 17.0
            self.width = max(17.0, width_of(self._name, DETAIL + 0.5) + (18 if card.form == "port" else 6))
            return
        y = 2.5
        for texts, size, color, italic in (
            ((card.title,), TITLE, MUTED if card.bypassed else INK, False),
            (card.details, DETAIL, MUTED, False),
            ((*card.remarks, *tags), DETAIL, MUTED, True),
        ):
            for line in (line for text in texts for line in wrapped(text, size, _LONGEST, 3, size == TITLE)):
                y += size + 2.3
                self._lines.append(Text(_PADDING, y, line, size, color, bold=size == TITLE, italic=italic))
        self._badge = f"× {card.repeats}" if card.repeats > 1 else ""
        if self._badge and len(self._lines) < 2:
            y += DETAIL + 2.3
        beside = [width_of(card.count, DETAIL), width_of(self._badge, TITLE, True), *[0.0] * len(self._lines)]
        widths = [line.width + (extra + 12 if extra else 0) for line, extra in zip(self._lines, beside, strict=False)]
        self.width = max([*widths, *beside]) + 2 * _PADDING + self.stack
        self.height = max(y, 15) + 7 + self.stack

    def draw(self, drawing: Drawing, bounds: Bounds) -> None:
        """Draw the card within these bounds."""
        card, (left, top, right, bottom) = self.card, bounds
        if card.form in ("port", "joint"):
            drawing.box(bounds, WHITE, MUTED, self.height / 2, 0.8)
            drawing.write(((left + right) / 2, top + 11.7), self._name, DETAIL + 0.5, INK, "middle")
            return
        fill, stroke = (WHITE, "#3d4555") if card.form == "block" else _COLORS.get(card.family, _GREY)
        weight = 1.1 if card.form == "block" else 0.8
        if card.bypassed:
            fill = WHITE
        if card.faulty:
            stroke, weight = FAULT, 1.5
        right, bottom = right - self.stack, bottom - self.stack
        for shift in (self.stack, self.stack / 2) if self.stack else ():
            drawing.box((left + shift, top + shift, right + shift, bottom + shift), fill, stroke, 4, 0.7)
        drawing.box((left, top, right, bottom), fill, stroke, 4, weight, card.bypassed)
        drawing.marks += [line.moved(left, top) for line in self._lines]
        drawing.write((right - _PADDING, top + 15.3), card.count, DETAIL, MUTED, "end")
        drawing.write((right - _PADDING, top + 27.2), self._badge, TITLE, INK, "end", bold=True)
