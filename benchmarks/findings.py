"""Train each template to its end, examining it all along. Healthy ones raise no finding."""

import sys
import tempfile
from pathlib import Path

from gradwire.app import api
from gradwire.app.authoring.graphs import template_names
from gradwire.app.runs.launcher import Launcher


def main(folder: Path, names: list[str]) -> int:
    raised = 0
    for name in names:
        run, due, found, dead = Launcher().begin(api.new(template=name), folder), 1, set(), 0.0
        while not run.loop.finished:
            run.advance(due - run.loop.step)
            if run.loop.step >= due or run.loop.finished:
                stats, due = run.examine(), due * 3 // 2 + 5
                dead = max([dead, *(silent / units for silent, units in stats.dead.values())])
                found |= {f"{finding.kind} at {finding.node}" for finding in run.findings}
        result, headline = run.close(), run.loop.problem.headline
        found |= {f"{finding['kind']} at {finding['node']}" for finding in result["findings"]}
        score = f"{headline} {result['validation'][headline]:.4g}"
        print(
            f"{name:18} {score:16} at most {dead:4.0%} dead: {', '.join(found) or 'no findings'}",
            flush=True,
        )
        raised += len(found)
    return raised


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as runs:
        sys.exit(bool(main(Path(runs), sys.argv[1:] or template_names())))
