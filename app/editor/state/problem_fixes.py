"""The fixes that the editor offers for a document's problems. They are cached until its next analysis."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from heapq import nsmallest
from weakref import WeakKeyDictionary

from ....nodes.lowering import Analysis, Problem
from ...authoring.quickfix.fixes import Fix
from ...authoring.quickfix.search import fixes_of
from . import relink_data
from .document import Document

_cache: WeakKeyDictionary[Document, tuple[Analysis, dict[Problem, list[Fix]]]] = WeakKeyDictionary()


def _fixes(document: Document, problem: Problem) -> list[Fix]:
    if document not in _cache or _cache[document][0] is not document.analysis:
        _cache[document] = document.analysis, {}
    known = _cache[document][1]
    if problem not in known:
        known[problem] = fixes_of(document.graph, document.analysis, problem)
    return known[problem]


def _apply(document: Document, fix: Fix) -> bool:
    return document.do(fix.label[0].lower() + fix.label[1:], fix.edit(document.graph))


def remedies_for(document: Document, problem: Problem) -> dict[str, Callable[[], object]]:
    """Return the functions that fix a problem, by their labels. Each makes one undo step."""
    fixes = {fix.label: partial(_apply, document, fix) for fix in _fixes(document, problem)}
    return {**relink_data.offers(document, problem), **fixes}


def most_severe(problems: Sequence[Problem], limit: int) -> list[Problem]:
    """Return at most so many of the problems, errors first."""
    return nsmallest(limit, problems, key=lambda problem: problem.severity)


def fixes_for(document: Document, path: str) -> list[tuple[str, Callable[[], object]]]:
    """Return the labels and functions of the fixes for the worst problem at or within a node, the best first.

    The first call after an edit lowers the graph once for each fix that it tries.
    """
    gravest = most_severe(document.analysis.problems_at.get(path, ()), 1)
    return [remedy for problem in gravest for remedy in remedies_for(document, problem).items()]
