"""A method's statements. Each value starts with a variable of its own, and they are merged and named at the end."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

from .names import VARIABLES, Namespace
from .wrapping import INDENT, WIDTH, simplify

_VARIABLE = re.compile(r"\b_v\d+\b")
_PASSING = ("x", "y")
"""For values that the next statement uses up."""
_ROOM = WIDTH - 3 * len(INDENT)
_TELLING = ("lengths", "scores", "prediction", "noise", "mask", "start")


@dataclass
class _Statement:
    target: str
    code: str
    pure: bool = False
    """Whether it may be dropped."""
    movable: bool = False
    """Whether it may become part of a later statement."""
    loop: str = ""


class Statements:
    """Collects the statements of one method. Variables have placeholder names until `finish`."""

    def __init__(self) -> None:
        self._statements: list[_Statement] = []
        self._hints: dict[str, str] = {}
        self._parameters: dict[str, str] = {}
        self._carried: set[str] = set()

    def variable(self, hint: str) -> str:
        """Return a new variable. `hint` is what it would like to be called."""
        name = f"_v{len(self._hints)}"
        self._hints[name] = hint
        return name

    def parameter(self, hint: str, annotation: str = "Tensor") -> str:
        """Return a new variable that is a parameter of the method."""
        name = self.variable(hint)
        self._parameters[name] = annotation
        return name

    def let(self, code: str, hint: str = "part") -> str:
        """Assign an expression to a new variable. It may be inlined or dropped, so must have no effect and draw
        nothing.
        """
        name = self.variable(hint)
        self._statements.append(_Statement(name, code, True, True))
        return name

    def do(self, target: str, code: str) -> None:
        """Add a statement that always stays. `target` is what it assigns to, if anything."""
        self._statements.append(_Statement(target, code))

    def describe(self, variable: str, hint: str) -> None:
        """Name a value that has no name yet."""
        if hint and self._hints.get(variable) == "part":
            self._hints[variable] = hint

    def keep(self, variable: str, hint: str) -> None:
        """Give a node's result a line of its own."""
        for statement in reversed(self._statements):
            if statement.target == variable and statement.movable:
                statement.movable, self._hints[variable] = False, hint
                return

    def release(self, variable: str) -> None:
        """Let a node's result become part of what is returned."""
        for statement in self._statements:
            statement.movable |= statement.target == variable and statement.pure

    def loop(self, header: str, callee: str, arguments: list[str], hint: str) -> str:
        """Add a loop that calls `callee`, each round on the result of the last.

        Returns the variable that carries it.
        """
        carried = self.variable(hint)
        self.do(carried, arguments[0])
        self._statements.append(_Statement(carried, f"{callee}({', '.join([carried, *arguments[1:]])})", loop=header))
        self._carried.add(carried)
        return carried

    def _width(self, line: str) -> int:
        """With room for the number that a common name may get."""

        def longest_name(found: re.Match[str]) -> str:
            hint = self._hints[found[0]]
            return f"{hint}_2" if len(hint) < 6 else hint

        return len(_VARIABLE.sub(longest_name, line))

    def _merged(self, result: str) -> list[_Statement]:
        live, uses = [_Statement("", result)], Counter(_VARIABLE.findall(result))
        for statement in reversed(self._statements):
            if not statement.pure or uses[statement.target]:
                live.append(statement)
                uses.update(_VARIABLE.findall(statement.code))
        merged: list[_Statement] = []
        waiting: dict[str, _Statement] = {}
        gone = set()
        for statement in reversed(live):
            code = statement.code
            for name in _VARIABLE.findall(code) if not statement.loop else ():
                if name in waiting:
                    joined = simplify(re.sub(rf"\b{name}\b", f"({waiting[name].code})", code))
                    if self._width(f"{statement.target or 'return'} = {joined}") <= _ROOM:
                        code = joined
                        gone.add(name)
            merged.append(_Statement(statement.target, code, loop=statement.loop))
            if statement.movable and uses[statement.target] == 1:
                waiting[statement.target] = merged[-1]
        merged = [statement for statement in merged if statement.target not in gone]
        if merged[1:] and merged[-2].target == merged[-1].code and not merged[-2].loop:
            merged[-2:] = [_Statement("", merged[-2].code)]
        return merged

    def _names(self, statements: list[_Statement]) -> dict[str, str]:
        last = {name: place for place, one in enumerate(statements) for name in _VARIABLE.findall(one.code)}
        taken = Namespace(VARIABLES | {"block"})
        names = {name: taken.claim(self._hints[name]) for name in self._parameters}
        busy = {name: last.get(variable, 0) for variable, name in names.items()}
        for name in _PASSING:
            taken.claim(name)
        for place, statement in enumerate(statements):
            for variable in (name for name in _VARIABLE.findall(statement.target) if name not in names):
                passing = variable in self._carried
                if variable == statement.target and last.get(variable) == place + 1:
                    # Beside an operand that has its node's name, this one gets its own too.
                    operands = _VARIABLE.findall(statements[place + 1].code)
                    ahead = operands[: operands.index(variable)]
                    passing |= all(names.get(one) in _PASSING or one in self._parameters for one in ahead)
                    passing &= not self._hints[variable].endswith(_TELLING) or variable in self._carried
                free = next((name for name in _PASSING if passing and busy.get(name, 0) <= place), "")
                names[variable] = "_" if variable not in last else free or taken.claim(self._hints[variable])
                busy[names[variable]] = last.get(variable, 0)
        return names

    def finish(self, result: str) -> tuple[list[str], list[str]]:
        """Inline and name the variables. Returns the annotated parameters, and the lines up to `return result`."""
        statements = self._merged(result)
        names, lines = self._names(statements), []
        for statement in statements:
            target, code = (
                _VARIABLE.sub(lambda found: names[found[0]], part) for part in (statement.target, statement.code)
            )
            code = simplify(code)
            if statement is statements[-1]:
                lines.append(f"return {code}")
            elif statement.loop:
                lines += [statement.loop, f"{INDENT}{target} = {code}"]
            elif target != code:
                lines.append(f"{target} = {code}" if target else code)
        return [f"{names[name]}: {annotation}" for name, annotation in self._parameters.items()], lines
