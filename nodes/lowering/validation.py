"""Checks of a lowered graph as a whole."""

from __future__ import annotations

from functools import cache

from ...engine.graph import ops, shape_text
from ..data import TableSource
from ..data.sources.described import DescribedSource
from ..document import Graph, PortNode, Wire
from ..library.augmentation import Mixup
from ..library.text_encoder import TextEncoder
from .activation_checks import linear_layers_in_a_row, rectified_outputs
from .mixup_checks import mixup_problems
from .order_checks import order_problems
from .results import Analysis, LoweredNode, Problem, Suggestion


class GraphValidator:
    """Adds the problems of the whole graph to an analysis.

    `graph` is the flat graph. `needed` are the nodes that feed a loss or an output, and `quiet` those that the user did
    not draw.
    """

    def __init__(self, analysis: Analysis, graph: Graph, needed: set[str], quiet: set[str]) -> None:
        self.analysis, self.graph, self.needed, self.quiet = analysis, graph, needed, quiet

    def error(self, node: str | None, message: str) -> None:
        """Report an error."""
        self.analysis.problems.append(Problem(node, "error", message))

    def warn(self, node: str | None, message: str) -> None:
        """Report a warning, unless the user did not draw the node."""
        if node not in self.quiet:
            self.analysis.problems.append(Problem(node, "warning", message))

    def check_all(self, has_data: bool, learns: bool) -> None:
        """Run all checks. The later ones run only if there are no errors so far."""
        if not has_data:
            self.error(None, "The graph has no data. Add a Table, Images, Series or Toy data node.")
        only_predicts = isinstance(self.analysis.source, DescribedSource) and not self.analysis.losses
        only_predicts |= not learns and bool(self.analysis.losses or self.analysis.outputs)
        if not self.analysis.losses and not only_predicts:
            self.error(
                None,
                "The graph has no loss to learn from. "
                "Wire a prediction and a target to Cross-entropy or Squared error.",
            )
        if self.analysis.errors or self.analysis.waiting:
            return
        borrowers = [node for node in self.analysis.nodes.values() if node.borrows]
        self.check_sharing(borrowers)
        self.check_tokenizer()
        if self.analysis.errors or only_predicts:
            return
        self.check_stages()
        self.check_learning(borrowers)
        self.check_leaks()
        self.analysis.problems += mixup_problems(self.analysis, self.graph)
        self.analysis.problems += order_problems(self.analysis)
        self.check_common_mistakes()
        self.check_data_use()
        self.analysis.problems += linear_layers_in_a_row(self.analysis, self.graph, self.quiet)
        self.analysis.problems += rectified_outputs(self.analysis, self.quiet)
        for name, node in self.analysis.nodes.items() if self.analysis.training.batch_size == 1 else ():
            if any(isinstance(call.op, ops.BatchNorm) and len(call.output.shape) == 2 for call in node.fragment.calls):
                self.warn(
                    name, "A batch of one sample has no variance, so batch norm erases its input. Use a larger batch."
                )

    def check_learning(self, borrowers: list[LoweredNode]) -> None:
        """Check that something can learn, and warn of nodes that lead nowhere."""
        nodes, costs = self.analysis.nodes, self.analysis.costs
        alike = not self.analysis.outputs and not self.analysis.bodies
        trained = self.needed if alike else self.graph.upstream(self.analysis.losses)
        if not any(node.fragment.parameters and name in trained for name, node in nodes.items()):
            self.error(None, "Nothing before the loss has weights to learn. Put a Dense between the data and the loss.")
        elif not any(node.cost.parameters and node.learning.rate for node in nodes.values()):
            self.error(None, "Every node with weights is frozen, so nothing can learn. Untick Frozen on at least one.")
        lent = {state.name.rpartition("/")[0] for node in borrowers if node.path in trained for state in node.states}
        for name in [name for name in nodes if name not in trained]:
            outer = name.rpartition("/")[0]
            if costs[name].parameters and name not in lent and (not outer or outer in trained):
                self.warn(name, "This node leads to no loss, so it does not learn. Connect its output, or delete it.")
        for name in [name for name in nodes if name not in self.needed]:
            ends = self.graph.incoming[name] and not self.graph.outgoing[name]
            if ends and not costs[name].parameters and not isinstance(nodes[name].settings, PortNode):
                self.warn(name, "Its output goes nowhere, so it has no effect. Connect it, or delete it.")

    def check_common_mistakes(self) -> None:
        """Warn of common mistakes with Adadelta and contrastive divergence."""
        analysis = self.analysis
        if analysis.training.optimizer == "adadelta" and analysis.training.learning_rate < 0.1:
            self.warn(None, "Training: Adadelta finds its own step size. Set the learning rate to 1, and ε to 1e-6.")
        for name in analysis.losses:
            node = analysis.nodes[name]
            if node.settings.name == "contrastive_divergence" and analysis.origin(node.wires[0])[1] != "divergence":
                self.warn(name, "The input is not an RBM's divergence. Connect an RBM's divergence port to it.")

    def check_data_use(self) -> None:
        """Check for unread columns, balanced sampling without classes, and augmentation that misses a mask."""
        data = self.analysis.nodes.get(self.analysis.data_node or "")
        if not data or not self.analysis.data_node:
            return
        wired = {wire.source_port for wire in self.graph.outgoing[self.analysis.data_node]}
        fields = [carried.field for carried in data.outputs.values() if carried.field]
        for unused in (one for one in fields if one.port not in wired and one.has_own_port):
            self.warn(
                self.analysis.data_node, f'Nothing reads the column "{unused.column}". Connect its port to the network.'
            )
        if self.analysis.training.sampling == "balanced" and not any(one.row_labels for one in fields):
            self.error(None, "Training: Balanced sampling needs a class for each row. Set sampling to shuffled.")
        masks = [wire for loss in self.analysis.losses if (wire := self.graph.incoming[loss].get("target"))]
        for wire in masks:
            kind = self.analysis.type_on(wire)
            if not (kind and kind.class_names and kind.shape):
                continue
            for name in self.graph.upstream([wire.target]) - self.graph.upstream([wire.source]):
                if hasattr(self.analysis.nodes[name].settings, "with_mask"):
                    self.warn(
                        name,
                        "This node moves the image but not its mask. Tick With mask, and pass the mask through it.",
                    )

    def _carries_target(self, wire: Wire) -> bool:
        """Whether a wire ends at a port from which an augmentation passes a target on, beside its sample."""
        node = self.analysis.nodes.get(wire.target)
        is_mixup = node is not None and isinstance(node.settings, Mixup)
        return wire.target_port == ("target" if is_mixup else "mask")

    def check_leaks(self) -> None:
        """Warn where the target flows into the prediction."""
        analysis, losses = self.analysis, set(self.analysis.losses)
        givers = [name for name, node in analysis.nodes.items() if node.fragment.gives_target]
        suspects = [
            wire
            for name in givers
            for wire in self.graph.outgoing[name]
            if (carried := analysis.type_on(wire))
            and carried.field
            and carried.field.role == "target"
            and not (wire.target in analysis.nodes and analysis.passes_on(wire.target))
            and (wire.target_port == "prediction" if wire.target in losses else not self._carries_target(wire))
        ]
        if not suspects:
            return
        compared = [wire for loss in losses if (wire := self.graph.incoming[loss].get("prediction"))]
        feeding = self.graph.upstream(wire.source for wire in compared) | losses
        place = {name: index for index, name in enumerate(self.graph.nodes)}
        for name in sorted((wire.target for wire in suspects if wire.target in feeding), key=place.__getitem__):
            self.warn(
                name,
                "The target leaks into the prediction here, so the scores are meaningless. "
                "Connect it only to a loss's target port.",
            )

    def check_tokenizer(self) -> None:
        """Check that the text is tokenized by each text encoder's own model."""
        analysis, source = self.analysis, self.analysis.source
        if not isinstance(source, TableSource) or not source.tokenizer:
            return
        for path in (path for path in analysis.bodies if path in self.needed):
            encoder = analysis.nodes[path].settings
            if isinstance(encoder, TextEncoder) and encoder.pretrained != source.tokenizer:
                message = (
                    f"The text is tokenized by {source.tokenizer}, but {path} is {encoder.pretrained}. "
                    "Set the table's tokenizer and all its text encoders to one model."
                )
                fix = Suggestion(f"use the tokenizer of {path}", {"tokenizer": encoder.pretrained})
                analysis.problems.append(Problem(analysis.data_node, "error", message, suggestion=fix))

    def check_sharing(self, borrowers: list[LoweredNode]) -> None:
        """Check that shared weights exist, and have the shape that their users need."""
        owned = self.analysis.states if borrowers else {}

        @cache
        def ending_in(local: str) -> str:
            return ", ".join(other for other in owned if other.endswith(local))

        for name, node in ((node.path, node) for node in borrowers):
            for state in node.states:
                if state.name not in owned:
                    others = ending_in(state.name.rpartition("/")[2])[:200] or "none"
                    self.error(
                        name,
                        f"This node uses the weights {state.name}, but no node has them. Available weights: {others}.",
                    )
                    break
                if owned[state.name].shape != state.shape:
                    needed, found = shape_text(state.shape), shape_text(owned[state.name].shape)
                    self.error(
                        name, f"This node needs {state.name} to be {needed}, but it is {found}. Match their sizes."
                    )
                    break

    def check_stages(self) -> None:
        """Check that each stage names existing nodes and losses, and trains something."""
        analysis = self.analysis
        for stage in analysis.training.stages:
            strays = [name for name in stage.nodes if name not in analysis.nodes]
            strays += [name for name in stage.losses if name not in analysis.losses]
            if strays:
                what = "is not a connected loss" if strays[0] in analysis.nodes else "is not in the graph"
                self.error(None, f'Training: The stage "{stage.name}" names "{strays[0]}", which {what}. Correct it.')
                continue
            reached = self.graph.upstream(stage.losses or analysis.losses)
            used = (analysis.states[state.name] for name in reached for state in analysis.nodes[name].states)
            learning = (state.name for state in used if isinstance(state, ops.Parameter) and state.rate)
            if not any(stage.recipe().trains(name) for name in learning):
                self.error(
                    None,
                    f'Training: In the stage "{stage.name}", no loss reaches a trainable node. '
                    "Change the stage's losses or nodes.",
                )
