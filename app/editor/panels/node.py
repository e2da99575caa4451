"""The inspector's Node tab: the selected nodes, or else the whole graph."""

from __future__ import annotations

import time
from collections import Counter
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ....nodes.declaration import DataNode, LossNode, NodeType
from ....nodes.document import Edit, SetLabel
from ...authoring.memory import memory_at
from ...authoring.quickfix.upstream import inputs_of
from ...formatting import bytes_text, count_text
from ...worker import messages
from ..state import block_edits
from ..state.document import Document
from ..state.run_session import RunSession
from ..views.problem_cards import ProblemList
from ..widgets.collapsible import CollapsibleSection, SectionStates
from ..widgets.containers import DynamicBox, ScrollPage
from ..widgets.controls import button, label, paragraph, show_text
from ..widgets.layouts import Part, column, row
from .block import block_parts, expose_button
from .cost_card import CostCard
from .findings import FindingList
from .form import SettingsForm
from .name_field import NameField

_MAX_NAMED = 4


def _join_some(texts: list[str], between_two: str = ", ") -> str:
    """Join the first few texts, with an ellipsis if there are more."""
    joined = (between_two if len(texts) == 2 else ", ").join(texts[:_MAX_NAMED])
    return joined + ",\N{NO-BREAK SPACE}…" if len(texts) > _MAX_NAMED else joined


class NodePanel(ScrollPage):
    """The inspector's Node tab. Costs and problems come before the settings, so that no long form hides them."""

    def __init__(self, document: Document, session: RunSession) -> None:
        super().__init__()
        self._document, self._session = document, session
        self.form: SettingsForm | None = None
        self._folds: SectionStates = {}
        self._shown_nodes: object = None
        self._kinds: list[type[NodeType]] = []
        self.name, self.heading = NameField(document), label("", "heading", wrap=True)
        self.identity, self.about, self.formula = (paragraph() for _ in range(3))
        for text in (self.identity, self.formula):
            text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            text.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.cost, self.problems, self.findings = CostCard(), ProblemList(), FindingList(document, session)
        self._body, self._definition = DynamicBox(), CollapsibleSection("Definition", self.formula, self._folds)
        self._definition.arrange(open_by_default=True)
        self.reset = button("Reset all", self._reset, "link", "Reset every setting to its default")
        # A widget, since a bare row with nothing shown has no width, and Qt would wrap the texts for that.
        self._identity_line = QWidget()
        row(self._identity_line, self.identity, self.reset, grow=self.identity)
        parts = self._identity_line, self.cost, self.problems, self.findings, self.about, self._body, self._definition
        # The name's text is in line with the rest, and its frame stands out into the margin.
        rest = column(None, self.heading, *parts, spacing=8, margins=(6, 0))
        self.fill(column(None, self.name, rest), margins=(10, 8))
        for signal in (document.selection_changed, document.analyzed, document.saved):
            signal.connect(self._refresh)
        document.measured.connect(self._show_cost)
        document.edited.connect(self._follow_label)
        self._timed = 0.0
        session.state.received.connect(self._take)

    def focus_settings(self) -> None:
        """Put the focus in the first field, or in the name of a node that has no settings in view."""
        if not (self.form and self.form.focus_first()) and self.name.isVisible():
            self.name.setFocus(Qt.FocusReason.TabFocusReason)
        if focused := self.focusWidget():
            self.ensureWidgetVisible(focused)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()
        super().showEvent(event)

    def _reset(self) -> None:
        if self.form:
            self.form.reset_all()

    def _follow_label(self, edit: Edit) -> None:
        if isinstance(edit, SetLabel) and self.isVisible():
            self._show_head()

    def _take(self, event: messages.Event) -> None:
        if isinstance(event, messages.Diagnostics) and self._document.current and time.monotonic() > self._timed + 2:
            self._timed = time.monotonic()
            self._show_cost()

    @property
    def _paths(self) -> list[str]:
        return [self._document.place.prefix + name for name in self._document.selected]

    def _may_preview(self) -> bool:
        """Return whether to preview a dragged value. A run would take up each one, and data would be read anew."""
        return not self._session.state.active and not any(issubclass(kind, DataNode | LossNode) for kind in self._kinds)

    def _make_body(self) -> list[Part]:
        document, name, kinds = self._document, self._document.current, self._kinds
        self.form = None
        if name is None and document.place.block:
            return block_parts(document, document.place.block)
        if name is None or not kinds:
            return []
        self.form = SettingsForm(
            document, name, kinds[0], others=kinds[1:], folds=self._folds, may_preview=self._may_preview
        )
        self.form.setEnabled(document.place.editable)
        self.form.scrub_ended.connect(self._refresh)
        if len(document.selected) > 1:
            return [self.form if self.form.fields else paragraph("The selected nodes have no setting in common.")]
        opening = (
            [button("Open block", partial(block_edits.enter, document))] if block_edits.opens(document, name) else []
        )
        exposing = [expose_button(document, kinds[0])] if document.place.block else []
        return [*opening, self.form, *exposing]

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        if self.form and self.form.scrubbing and self._shown_nodes == (self._document.place, self._paths):
            self._show_cost()  # Nothing else may move under the pointer.
            return
        document, paths = self._document, self._paths
        nodes, registry = document.place.graph.nodes, document.graph.registry
        types = dict.fromkeys(nodes[name].type for name in document.selected if name in nodes)
        self._kinds = [registry[name] for name in types] if all(name in registry for name in types) else []
        self._body.show_for((document.place, self._kinds, min(len(paths), 2)), self._make_body)
        shown_before, self._shown_nodes = self._shown_nodes, (document.place, paths)
        if self.form and (shown_before != self._shown_nodes or self.form.paths != tuple(paths)):
            self.form.set_paths(paths)
        elif self.form:
            self.form.refresh()
        self.reset.setVisible(bool(self.form and self.form.has_changes and document.place.editable))
        self._show_head()
        self._show_cost()
        at = document.analysis.problems_at if paths else {}
        problems = [problem for path in paths for problem in at.get(path, ())] if paths else document.analysis.problems
        self.problems.show_problems(
            document, problems if document.graph.nodes else [], paths[0] if len(paths) == 1 else None
        )

    def _show_head(self) -> None:
        document, heading, identity, about, formula = self._document, "", "", "", ""
        nodes = [node for name in document.selected if (node := document.place.graph.nodes.get(name))]
        if len(nodes) == 1:
            node, kind = nodes[0], document.graph.registry.get(nodes[0].type)
            title, path = kind.title if kind else node.type, document.place.prefix + node.id
            self.name.show_node(path, title)
            identity = f"{title}  ·  {path}" if node.label else path
            about, formula = kind.help() if kind else ("", "")
        elif nodes:
            heading, types = f"{len(nodes):,} nodes", document.graph.registry
            counts = Counter(node.type for node in nodes).most_common(_MAX_NAMED + 1)
            identity = _join_some(
                [f"{count:,} {types[name].title if name in types else name}" for name, count in counts]
            )
            formula = self._kinds[0].help()[1] if len(self._kinds) == 1 else ""
        elif owner := document.type_of(document.place.owner):
            if not document.place.block:
                heading, (about, formula) = owner.title, owner.help()
        else:
            heading, about = document.name, document.graph.description or "Select a node to change its settings."
        self.name.setVisible(len(nodes) == 1)
        for part, text in ((self.heading, heading), (self.identity, identity), (self.about, about)):
            show_text(part, text)
        self._identity_line.setVisible(bool(identity))
        self.formula.setText(formula)
        self._definition.setVisible(bool(formula))

    def _shapes(self, path: str) -> str:
        analysis = self._document.analysis
        if (lowered := analysis.nodes.get(path)) is None:
            wires = next((one.wires for one in analysis.problems_at.get(path, ()) if one.node == path), ())
            return f"{_join_some([str(analysis.type_on(wire)) for wire in wires], ' and ')}  →  ?" if wires else ""
        joint = " against " if isinstance(lowered.settings, LossNode) and len(lowered.wires) == 2 else " and "
        given = _join_some([str(analysis.type_on(wire)) for wire in inputs_of(analysis, path)], joint)
        outputs = lowered.outputs.items()
        made = _join_some(
            [f"{port.replace('_', ' ')} {wire}" if len(outputs) > 1 else str(wire) for port, wire in outputs]
        )
        return "  →  ".join(filter(None, (given, made)))

    def _show_cost(self) -> None:
        if not self.isVisible():
            return
        document, analysis, paths = self._document, self._document.analysis, self._paths
        about = paths or [document.place.owner]
        costs = [cost for path in about if (cost := analysis.costs.get(path))]
        parameters, flops = sum(cost.parameters for cost in costs), sum(cost.flops for cost in costs)
        facts = {}
        if flops or parameters:
            facts["parameters"] = count_text(parameters), f"{parameters:,} parameters of its own"
            facts["FLOPs"] = count_text(flops), "For one sample's forward pass"
        if about == [""]:
            if document.memory:
                facts["memory"] = bytes_text(document.memory), "The memory that a training step needs"
        elif facts:
            kept, written = memory_at(analysis, about)
            meaning = (
                f"In training, {bytes_text(kept)} for weights, gradients and optimiser state, and "
                f"{bytes_text(written)} for a batch's activations"
            )
            facts["memory"] = bytes_text(kept + written), meaning
        if len(paths) == 1 and (share := self._session.state.time_share(paths[0])):
            facts["time"] = f"{share:.0%}", "The fraction of a training step's time that it takes"
        self.cost.show_figures(self._shapes(paths[0]) if len(paths) == 1 else "", facts)
