"""The inspector's Node tab: the selected node, or else the whole graph."""

from __future__ import annotations

import time
from functools import partial

from ...api.checking import bytes_text, node_memory
from ...api.worker import messages
from .. import blocks
from ..document import Document
from ..trainer import Trainer
from ..wording import count_text
from .block import block_parts, expose_button
from .findings import FindingList
from .form import SettingsForm
from .problems import ProblemList
from .widgets import Facts, Page, Part, Slot, button, label


class NodePanel(Page):
    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__()
        self._document, self._trainer = document, trainer
        self.form: SettingsForm | None = None
        self._head, self._formula, self.cost, self.problems = Slot(), Slot(), Facts(), ProblemList()
        self.findings = FindingList(document, trainer)
        self.fill(self.findings, self._head, self.cost, self.problems, self._formula)
        for signal in (document.selection_changed, document.analyzed, document.measured, document.saved):
            signal.connect(self._refresh)
        self._timed = 0.0
        trainer.received.connect(self._take)
        self._refresh()

    def _take(self, event: messages.Event) -> None:
        if isinstance(event, messages.Examined) and self._document.current and time.monotonic() > self._timed + 2:
            self._timed = time.monotonic()
            self._show_cost()

    def _make_head(self) -> list[Part]:
        document, name = self._document, self._document.current
        self.form = None
        if name is None and document.place.block:
            return block_parts(document, document.place.block)
        if name is None and (owner := document.type_of(document.place.owner)):
            return [label(owner.title, "heading"), *(label(text, "muted", wrap=True) for text in owner.help())]
        if name is None:
            about = document.graph.description or "Select a node to change its settings."
            return [label(document.name, "heading", wrap=True), label(about, "muted", wrap=True)]
        kind = document.type_of(name)
        if kind is None:
            return [label(document.place.graph.nodes[document.selected[-1]].type, "heading", wrap=True)]
        self.form = SettingsForm(document, name, kind)
        self.form.setEnabled(document.place.editable)
        parts: list[Part] = [
            label(kind.title, "heading", wrap=True),
            label(kind.help()[0], "muted", wrap=True),
            self.form,
        ]
        if blocks.opens(document, name):
            parts.insert(2, button("Open block", partial(blocks.enter, document)))
        return [*parts, expose_button(document, kind)] if document.place.block else parts

    def _refresh(self) -> None:
        document, name = self._document, self._document.current
        kind = document.type_of(name) if name else None
        self._head.show_for((document.place, document.name, name, kind), self._make_head)
        if self.form:
            self.form.refresh()
        formula = kind.help()[1] if kind else ""
        self._formula.show_for(
            formula, lambda: [label("Definition", "section"), label(formula, "muted", wrap=True)] if formula else []
        )
        self._show_cost()
        self.problems.show_problems(document, document.analysis.problems if document.graph.nodes else [])

    def _show_cost(self) -> None:
        document, analysis, name = self._document, self._document.analysis, self._document.current
        facts = {"Id": name} if name else {}
        if lowered := analysis.nodes.get(name or ""):
            facts |= {port.replace("_", " ").capitalize(): str(wire) for port, wire in lowered.outputs.items()}
        counted = analysis.costs.get(name or document.place.owner)
        if counted and counted.flops:
            facts |= {"Parameters": f"{counted.parameters:,}", "FLOPs a sample": count_text(counted.flops)}
        if name and (held := node_memory(analysis).get(name)):
            facts |= {"Memory, kept": bytes_text(held["lasting"]), "Memory, for a batch": bytes_text(held["temporary"])}
        if name and (share := self._trainer.time_share(name)):
            facts["Share of a step"] = f"{share:.0%}"
        if name is None and document.memory and not document.place.prefix:
            facts["Memory, training"] = bytes_text(document.memory)
        self.cost.show_facts("Shape and cost" if name else "Cost", facts)
