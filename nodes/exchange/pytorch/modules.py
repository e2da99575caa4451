"""From the tree of node instances to modules: a class for each block, and a line or so for each node."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from ....engine.graph import ops
from ...declaration import NodeType
from ...document import BlockInput, BlockOutput, UserBlock, port_nodes
from ...library.formula import Formula
from .classes import MODULE_LIST, SEQUENTIAL, ClassRegistry, Constructor
from .dataflow import Dataflow, Demand, ValueRef
from .layers import FORMS, LayerContext
from .methods import Method, Module, NoiseDraw, Term, is_image
from .names import class_name, identifier, prose
from .printing import WeightStore, print_cut
from .weights import Binding
from .wrapping import indented

Terms = dict[ValueRef, Term]
_MAX_INLINE = 6
"""A node of more ops gets a class of its own."""


@dataclass(frozen=True)
class ModuleCall:
    """A generated module, and how to call it."""

    make: Constructor
    bindings: list[Binding]
    arguments: list[ValueRef]
    results: dict[ValueRef, str]
    """With their `PORT` or `PORT:EXTRA`."""
    noise: dict[bool, list[NoiseDraw]]
    counted: bool


def _parameter_names(ports: Mapping[ValueRef, tuple[str, str]]) -> dict[ValueRef, str]:
    """Name a method's parameters after the port by which each value arrives, and its extra."""
    extras = [extra for _, extra in ports.values()]
    names = {}
    for source, (port, extra) in ports.items():
        plain = port == "input" or (not extra and extras.count("") == 1)
        if extra and (plain or extras.count(extra) == 1):
            names[source] = identifier(extra)
        else:
            names[source] = identifier("x" if plain else f"{port}_{extra}")
    return names


def _result_name(name: str, key: str) -> str:
    port, _, extra = key.partition(":")
    if extra:
        return identifier(f"{name[:18]}_{extra}", name)
    return identifier(name if port in ("output", "loss") else port, name)


class ModuleWriter:
    """Writes nodes and blocks into methods, and collects the classes that they need."""

    def __init__(self, flow: Dataflow, store: WeightStore, labels: Mapping[str, str]) -> None:
        self.flow, self.store, self.classes = flow, store, ClassRegistry()
        self._analysis, self._labels = flow.analysis, dict(labels)
        for block, members in self._analysis.members.items():
            nodes = self._analysis.bodies[block].nodes
            self._labels |= {path: nodes[path.rpartition("/")[2]].label for path in members}

    def name(self, path: str) -> str:
        """Return the identifier for a node, from its label, its id or its type."""
        return identifier(self._labels.get(path, ""), path.rpartition("/")[2], self._analysis.nodes[path].settings.name)

    def write(self, method: Method, terms: Terms, path: str, demand: Demand) -> None:
        """Add a node or a block to the method, and its results to `terms`."""
        if path in self._analysis.bodies:
            self._block(method, terms, path, demand)
        else:
            self.node(method, terms, path, demand.keys[path])

    def node(self, method: Method, terms: Terms, path: str, keys: list[str]) -> None:
        """Add a node that is not a block to the method, and its results named by `keys` to `terms`."""
        node, name = self._analysis.nodes[path], self.name(path)
        given = self._given(terms, path, keys)
        found: dict[str, Term] = {}
        if (form := FORMS.get(type(node.settings))) and any(":" not in key for key in keys):
            cut, trained = self.flow.cuts(path, keys)
            context = LayerContext(
                method, self.store, node, name, given, keys, self.flow.feeds[path], cut.form != trained.form
            )
            found = form(node.settings, context) or {}
        if rest := [key for key in keys if key not in found]:
            cut = self.flow.cuts(path, rest)[0]
            if found or self._is_plain(node.settings, path, rest):
                # Beside a form, only lengths are left, which are the same in training.
                printed = print_cut(method, self.store, node, cut, list(given.values()), (False, True))
                found |= dict(zip(rest, printed, strict=True))
            else:
                self._call(method, terms, name, self._printed(path, rest), path)
        for key in (key for key in keys if key in found):
            terms[ValueRef(path, key)] = found[key]
            method.name(found[key], _result_name(name, key))

    def _given(self, terms: Terms, path: str, keys: list[str]) -> dict[tuple[int, str], Term | None]:
        """None for what the node does not read. Two wires may bring the same lengths, and it may heed only one's."""
        cuts = self.flow.cuts(path, keys)
        return {
            place: terms[source] if any(cut.inputs[index] in cut.read for cut in cuts) else None
            for index, (place, source) in enumerate(self.flow.feeds[path].items())
        }

    def _is_plain(self, settings: NodeType, path: str, keys: list[str]) -> bool:
        cut, trained = self.flow.cuts(path, keys)
        holds = any(isinstance(call.op, ops.State | ops.Constants) for call in cut.calls)
        short = len(cut.calls) <= _MAX_INLINE or isinstance(settings, Formula | UserBlock)
        return short and not holds and cut.form == trained.form

    def _class(self, path: str, module: Module, methods: list[str]) -> Constructor:
        settings = self._analysis.nodes[path].settings
        about = prose(settings.help()[0].removeprefix("A block of your own."))
        return self.classes.use(class_name(settings.title, settings.name), about, module.members, methods)

    def _printed(self, path: str, keys: list[str]) -> ModuleCall:
        node, feeds, read = self._analysis.nodes[path], self.flow.feeds[path], self.flow.reads(path, keys)
        ports = {source: (node.wires[at].target_port, extra) for (at, extra), source in reversed(feeds.items())}
        names, cuts = _parameter_names({source: ports[source] for source in read}), self.flow.cuts(path, keys)
        module, methods, noise = Module(), [], dict[bool, list[NoiseDraw]]()
        branches = [(False, True)] if cuts[0].form == cuts[1].form else [(False,), (True,)]
        for cut, modes in zip(cuts, branches, strict=False):
            method = Method(module)
            terms = {source: method.take(name, self.flow.shape(source)) for source, name in names.items()}
            method.count()
            printed = print_cut(method, self.store, node, cut, [*map(terms.get, feeds.values())], modes)
            methods.append(method.define("forward", *method.returning(printed)))
            noise |= {mode: method.noise[mode] for mode in modes}
        head, *lines = methods[0]
        if methods[1:]:
            lines = [*indented(["if self.training:", *methods[1][1:]]), *lines]
        results = {ValueRef(path, key): key for key in keys}
        return ModuleCall(self._class(path, module, [head, *lines]), module.bindings, read, results, noise, not read)

    def _ports(self, paths: Iterable[str]) -> dict[ValueRef, tuple[str, str]]:
        found: dict[ValueRef, tuple[str, str]] = {}
        for path in paths:
            for key, source in self.flow.sources.get(path, {}).items():
                found.setdefault(source, (path.rpartition("/")[2], key.partition(":")[2]))
        return found

    def _instance(self, path: str, prefix: str, members: list[str], demand: Demand) -> ModuleCall | None:
        """One repeat of a block. None if nothing that it makes is needed."""
        inputs, outputs = (
            self._ports(f"{prefix}/{name}" for name in port_nodes(self._analysis.bodies[path], kind))
            for kind in (BlockInput, BlockOutput)
        )
        results = {
            source: f"{port if len({port for port, _ in outputs.values()}) > 1 else 'output'}:{extra}"
            for source, (port, extra) in outputs.items()
            if demand.leaves(source, prefix)
        }
        if not results:
            return None
        module = Module()
        method = Method(module)
        needed = {source for member in members for source in self.flow.needs(demand, member)}
        names = _parameter_names({source: port for source, port in inputs.items() if source in needed})
        terms = {source: method.take(name, self.flow.shape(source)) for source, name in names.items()}
        for member in self.flow.in_order(demand, members):
            self.write(method, terms, member, demand)
        make = self._class(path, module, method.define("forward", *method.returning([terms[one] for one in results])))
        return ModuleCall(make, module.bindings, list(names), results, method.noise, bool(method.counter))

    def _block(self, method: Method, terms: Terms, path: str, demand: Demand) -> None:
        repeats, name = defaultdict(list), self.name(path)
        for member in self._analysis.members[path]:
            repeats[member.rpartition("/")[0]].append(member)
        instances = (self._instance(path, prefix, members, demand) for prefix, members in repeats.items())
        units = [unit for unit in instances if unit]
        if len(units) == 1:
            self._call(method, terms, name, units[0], path)
        elif units:
            self._repeat(method, terms, name, units, path)
        if path in demand.keys:  # It is an ensemble, whose members are averaged.
            self.node(method, terms, path, demand.keys[path])

    def _call(self, method: Method, terms: Terms, name: str, unit: ModuleCall, path: str) -> None:
        self.invoke(method, terms, method.module.add(name, unit.make, unit.bindings, path), name, unit)

    def invoke(self, method: Method, terms: Terms, callee: str, name: str, unit: ModuleCall) -> None:
        """Add a call of a generated module to the method, and its results to `terms`."""
        arguments = [method.outward(terms[source]).code for source in unit.arguments]
        arguments += [method.count()] if unit.counted else []
        targets = [method.variable(_result_name(name, key)) for key in unit.results.values()]
        method.do(", ".join(targets), f"{callee}({', '.join(arguments)})")
        self._made(method, terms, [unit], targets)

    def _made(self, method: Method, terms: Terms, units: Sequence[ModuleCall], targets: list[str]) -> None:
        for source, target in zip(units[-1].results, targets, strict=True):
            shape = self.flow.shape(source)
            terms[source] = Term(target, shape, is_image(shape))
        for mode, drawn in method.noise.items():
            drawn += [noise for unit in units for noise in unit.noise[mode]]

    def _repeat(self, method: Method, terms: Terms, name: str, units: list[ModuleCall], path: str) -> None:
        first = units[0]
        chained = bool(first.arguments) and all(len(unit.results) == 1 for unit in units)
        chained &= all(unit.arguments == [*before.results, *first.arguments[1:]] for before, unit in pairwise(units))
        alike = all((unit.make, unit.bindings) == (first.make, first.bindings) for unit in units)
        if chained and alike:
            header, callee = f"for _ in range({len(units)}):", method.module.add(name, first.make, first.bindings, path)
        else:
            simple = chained and len(first.arguments) == 1
            members = tuple((str(place), unit.make) for place, unit in enumerate(units))
            bindings = [
                replace(one, key=f"{place}.{one.key}", owner=one.owner or unit.make)
                for place, unit in enumerate(units)
                for one in unit.bindings
            ]
            container = Constructor(SEQUENTIAL if simple else MODULE_LIST, (), members)
            held = method.module.add(name, container, bindings, path)
            if not chained:
                for place, unit in enumerate(units):
                    self.invoke(method, terms, f"{held}[{place}]", name, unit)
                return
            header, callee = ("", held) if simple else (f"for block in {held}:", "block")
        arguments = [method.outward(terms[source]).code for source in first.arguments]
        if header:
            result = method.loop(header, callee, arguments, name)
        else:
            result = method.variable(name)
            method.do(result, f"{callee}({arguments[0]})")
        self._made(method, terms, units, [result])
