"""The inspector's Data tab: what was read, what it looks like, and what to do with it."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QFrame, QMenu

from ....nodes.data import DataReport
from ....nodes.declaration import NodeType
from ....nodes.library.losses import ClassLoss
from ....nodes.library.sources import FileNode, ReadsTable
from ....nodes.runtime.cards import overlay_mask
from ....nodes.runtime.sample_kinds.registry import sample_kind
from ....nodes.runtime.tasks.classes import CHOSEN_THRESHOLD, needs_threshold
from ....nodes.runtime.tasks.task import names_of
from ....nodes.runtime.wording import listed
from ...authoring.starters.decisions import names_in
from ...authoring.starters.new_graph import templates_for
from ...authoring.starters.pretrained_offer import pretrained_offer
from ...authoring.template_gallery import GALLERY
from ...formatting import capitalized
from ...inspection.augmentation_preview import augmentations, augmented
from ..state.document import Document
from ..state.labelling.labels import image_source
from ..state.starters import Starters
from ..views.problem_cards import ProblemList
from ..widgets.containers import DynamicBox, KeyValueList, ScrollPage
from ..widgets.controls import button, label, paragraph, show_text
from ..widgets.host_window import run_command
from ..widgets.layouts import Part, column, row
from ..widgets.text import menu_text, tooltip
from .data_overview import ClassCounts, Thumbnails
from .form import SettingsForm

_TABLE_OFFER = "See the rows, and change the target, the columns' roles and how the file is read"
_LABELLING_OFFER = "See all images, label them, and find the labels that are probably wrong"
_THRESHOLD_OFFER = (
    "After training, choose the decision threshold with the best balanced accuracy, so that the rare class is not "
    "missed"
)


def _roles_text(settings: ReadsTable) -> str:
    """Name the columns that are no ordinary inputs, a line for each role."""
    roles = {role: names_in(dict(settings), role) for role in ("target", *settings.column_roles, "ignore")}
    return "\n".join(f"{role.capitalize()}: {listed(names, 6)}" for role, names in roles.items() if names)


def _template_text(name: str) -> str:
    """Return a template's name with what its network is. Its title would speak of its sample data."""
    summaries = {entry.template: entry.summary for group in GALLERY.values() for entry in group}
    return menu_text(f"{name}  ·  {summaries[name]}" if name in summaries else name)


class DataPanel(ScrollPage):
    """The inspector's Data tab, which follows the graph's data node and offers starter networks for it."""

    def __init__(self, document: Document, starters: Starters) -> None:
        super().__init__()
        self._document, self._starters, rebuild = document, starters, starters.rebuild
        self._title, self._about = label("", "heading", wrap=True), paragraph()
        self.table = button("Open the table…", partial(run_command, self, "table"), tip=_TABLE_OFFER)
        self.roles = label(wrap=True)
        self.starter = button("New starter", rebuild, tip="Build a new starter network for these columns")
        self.template = button("Templates", None, "menu", "Replace the network with a template, adapted to this data")
        self.templates = QMenu(self, toolTipsVisible=True)
        self.template.setMenu(self.templates)
        self._problems, self.rows, self.read_as = ProblemList(), KeyValueList(), KeyValueList()
        self.classes, self.pictures, self.augmented, self._reading = (
            DynamicBox(),
            DynamicBox(),
            DynamicBox(),
            DynamicBox(),
        )
        self._windows = DynamicBox()
        self.threshold = button("Choose the threshold", self._choose_threshold, tip=_THRESHOLD_OFFER)
        self.pretrained = button("Use a pretrained network", starters.use_pretrained, "primary")
        self.offer, self._offer_card = label(wrap=True), QFrame()
        self._offer_card.setProperty("role", "notice")
        column(self._offer_card, self.offer, self.pretrained, spacing=8, margins=(10, 10))
        self.label = button("Label the images", partial(document.labels_wanted.emit, None), tip=_LABELLING_OFFER)
        self.form: SettingsForm | None = None
        self.windows: SettingsForm | None = None
        self.fill(
            self._title,
            self._about,
            self.roles,
            self.table,
            self._offer_card,
            row(None, self.starter, self.template, spacing=6),
            self.label,
            self._problems,
            self._windows,
            self.rows,
            self.classes,
            self.threshold,
            self.pictures,
            self.augmented,
            self.read_as,
            self._reading,
        )
        document.replaced.connect(lambda: self.verticalScrollBar().setValue(0))
        document.analyzed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        document, node = self._document, self._document.data_node
        kind = document.type_of(node) if node else None
        settings = kind.parse_leniently(document.graph.nodes[node].settings) if node and kind else None
        report = document.report_of(node) if node else DataReport()
        self._title.setText(settings.caption() if settings else "No data yet")
        about = "Drop a table or a folder of photos on the window, or drag a data node from the palette."
        if kind:
            about = kind.help()[0]
        self._about.setText("Reading…" if report is None else about)
        self.table.setVisible(isinstance(settings, ReadsTable) and bool(settings.path))
        show_text(self.roles, _roles_text(settings) if isinstance(settings, ReadsTable) else "")
        self.starter.setVisible(isinstance(settings, FileNode))
        self.label.setVisible(image_source(document) is not None)
        offer = pretrained_offer(document.analysis)
        self.offer.setText(str(offer or ""))
        self._offer_card.setVisible(offer is not None)
        self._reading.show_for((document.graph, node, kind), partial(self._make_form, node, kind))
        self._windows.show_for((document.graph, node, kind), partial(self._make_windows, node, kind))
        for form in filter(None, (self.form, self.windows)):
            form.refresh()
        if report is None:
            return
        self._show_templates(templates_for(kind.name, report.schema) if kind and report.schema else {})
        problems = [problem for problem in document.analysis.problems if node and problem.node == node]
        self._problems.show_problems(document, problems)
        counts = {part.capitalize(): f"{count:,}" for part, count in report.rows.items()}
        # A run that goes on keeps its learned rows in training, and so may have another split.
        unit = sample_kind(report.schema).plural if report.schema else "Rows"
        self.rows.show_facts(f"{unit} in a new run", counts)
        self.read_as.show_facts("Read as", {capitalized(name): value for name, value in report.preview.read_as.items()})
        self.classes.show_for(report, partial(self._make_classes, report))
        self.threshold.setVisible(bool(self._imbalanced_losses()))
        self.pictures.show_for(report, partial(self._make_pictures, report))
        chain = [document.analysis.nodes[name].settings for name in augmentations(document.analysis)]
        self.augmented.show_for((report, chain), partial(self._make_augmented, report))

    def _make_form(self, node: str | None, kind: type[NodeType] | None) -> list[Part]:
        self.form = None
        if kind and issubclass(kind, FileNode):
            self.form = SettingsForm(self._document, node, kind, kind.reading_sections)
        return [self.form] if self.form else []

    def _make_windows(self, node: str | None, kind: type[NodeType] | None) -> list[Part]:
        """Make the form of the settings that come first, such as those of a series' windows."""
        self.windows = None
        if kind and issubclass(kind, FileNode) and kind.leading_sections:
            self.windows = SettingsForm(self._document, node, kind, kind.leading_sections)
        return [self.windows] if self.windows else []

    def _show_templates(self, summaries: dict[str, str]) -> None:
        self.template.setVisible(bool(summaries))
        if [action.text() for action in self.templates.actions()] != list(map(_template_text, summaries)):
            self.templates.clear()
            for name, summary in summaries.items():
                action = self.templates.addAction(_template_text(name))
                action.setToolTip(tooltip(summary))
                action.triggered.connect(lambda _, name=name: self._starters.rebuild(template=name))

    def _make_classes(self, report: DataReport) -> list[Part]:
        parts: list[Part] = []
        for target in report.schema.targets if report.schema else ():
            if target.labels and (counts := report.class_counts.get(target.port)):
                title = f"Classes of {target.column[:24]}" if len(report.class_counts) > 1 else "Classes"
                parts += [label(title, "section"), ClassCounts(target.labels.names, counts)]
            elif shares := target.labels.shares if target.labels else target.label_shares:
                facts = KeyValueList()
                parts.append(facts)
                named = {
                    name: f"{100 * share:.1f} %" for name, share in zip(names_of(target)[:30], shares, strict=False)
                }
                facts.show_facts("Pixels in training" if target.labels else "Labels in training", named)
        return parts

    def _make_pictures(self, report: DataReport) -> list[Part]:
        pictures = [card.picture for card in report.cards if card.picture is not None]
        if not pictures or not report.schema:
            return []
        target = report.schema.targets[0]
        names = [target.row_labels.names[index] for index in report.glimpse[target.port]] if target.row_labels else []
        if target.is_mask:
            pictures = list(map(overlay_mask, pictures, report.glimpse[target.port]))
        return [label("Training images", "section"), Thumbnails(pictures, names)]

    def _make_augmented(self, report: DataReport) -> list[Part]:
        pictures = augmented(self._document.analysis, report, 3, Thumbnails.COLUMNS - 1)
        captions = (["original"] + ["changed"] * (Thumbnails.COLUMNS - 1)) * 3
        return [label("Augmented", "section"), Thumbnails(pictures, captions)] if pictures else []

    def _imbalanced_losses(self) -> list[str]:
        """Return the losses on two imbalanced classes that have no weights, sampling or threshold against that."""
        analysis, found = self._document.analysis, []
        for name in analysis.losses if analysis.training.sampling == "shuffled" else ():
            node = analysis.nodes.get(name)
            if node is None or not isinstance(node.settings, ClassLoss):
                continue
            loss, target = node.settings, node.fragment.signals["target"].field
            is_plain = loss.threshold_for == "fixed" and loss.threshold == 0.5 and loss.class_weights == "none"
            if target and needs_threshold(target) and is_plain and not loss.class_factors:
                found.append(name)
        return found

    def _choose_threshold(self) -> None:
        for name in self._imbalanced_losses():
            self._document.configure(name, CHOSEN_THRESHOLD)
