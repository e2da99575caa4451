"""The commands that open, make and check graphs, and look at their data."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NotRequired, TypedDict, cast

import typer

from ..application import app, reporting_failure, running_job, show
from ..options import AsJson, Assignments, file_argument, parse_assignments, with_data_options

if TYPE_CHECKING:
    from ...authoring.starters.decisions import Decision
    from ...authoring.starters.new_graph import Starter
    from ...jobs.check import CheckResult
    from ...jobs.data import DataResult
    from ...jobs.download import DownloadResult
    from ...jobs.load_weights import LoadWeightsResult
    from ...jobs.templates import TemplatesResult

    class NewOutput(TypedDict):
        """What `gradwire new` prints. With data, it has the columns of each role, and notices."""

        graph: str
        template: str | None
        target: NotRequired[list[str]]
        other_targets: NotRequired[list[str]]
        """The other candidates, if the target is a guess."""
        ignore: NotRequired[list[str]]
        time: NotRequired[list[str]]
        series: NotRequired[list[str]]
        group: NotRequired[list[str]]
        notices: NotRequired[list[str]]


@app.command()
def edit(file: Annotated[Path | None, file_argument("[GRAPH|MODEL|BUNDLE|TABLE]", "What to open.")] = None) -> None:
    """Open the editor."""
    with reporting_failure():
        from ...editor import launch

        raise typer.Exit(launch(file))


@app.command()
def templates(as_json: AsJson = False) -> None:
    """List the templates."""
    from ... import api

    show(api.templates(), as_json, templates_text)


def templates_text(result: "TemplatesResult") -> str:
    """List the templates with their summaries."""
    from ..text_output import table_text

    return table_text([[template["name"], template["summary"]] for template in result["templates"]], left=2)


@app.command()
@with_data_options
def new(
    graph: Annotated[Path, file_argument("GRAPH", "The file to write, such as mine.gradwire.")],
    template: Annotated[str | None, typer.Option(metavar="NAME", help="Start from this template.")] = None,
    data: Annotated[
        str | None, typer.Option(metavar="PATH", help="Build the network for this data, or adapt the template to it.")
    ] = None,
    *,
    settings: dict[str, Any],
    keep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Keep this column as an input, even if it looks like an id, a leak or a time to split by. Repeatable.",
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a graph: empty, from a template, or a starter network for your data."""
    with running_job(as_json):
        from ...jobs.check import check as check_graph
        from ...jobs.new import new as new_graph

        starters: list[Starter] = []
        made = new_graph(
            graph,
            template=template,
            data=data,
            settings=settings,
            keep=keep or (),
            overwrite=overwrite,
            _on_starter=starters.append,
        )
        result: dict[str, Any] = {"graph": str(graph), "template": template}
        if data is not None:
            chosen = next(iter(made.nodes.values())).settings
            result |= {role: chosen.get(role, []) for role in ("target", "ignore")}
            result |= {role: chosen[role] for role in ("time", "series") if isinstance(chosen.get(role), list)}
            result |= {role: [chosen[role]] for role in ("time", "group") if isinstance(chosen.get(role), str)}
            if likely := starters[0].likely_targets:
                result["other_targets"] = list(likely[1:])
            result["notices"] = [decision_text(decision) for decision in starters[0].decisions]
            result["notices"] += [problem["message"] for problem in check_graph(made)["problems"]]
            if offer := starters[0].offer:
                result["notices"].insert(0, f"{offer} For one, add --template {offer.template} --overwrite.")
    show(cast("NewOutput", result), as_json, new_text)


def decision_text(decision: "Decision") -> str:
    """Say what was decided about the data, and which option reverses it."""
    keep = " ".join(f"--keep {shlex.quote(name)}" for name in decision.columns)
    remedies = {
        "leak": f"If you will know {'it' if len(decision.columns) == 1 else 'them'} when you predict, add {keep}.",
        "id": f"To learn from it, add {keep}.",
        "group": f"To learn from it and split at random, add {keep}.",
        "missing": f"If it is a real value, add {keep}.",
        "copies": f"If they are separate observations, add {keep}.",
        "time": f"To split at random, add {keep}.",
        "number": "For classes, add --task classify.",
        "category": "For a number, add --task regress.",
    }
    return f"{decision.message} {remedies.get(decision.kind, '')}".strip()


def new_text(result: "NewOutput") -> str:
    """Name the file, and the roles that the columns were given."""
    columns = {
        "Target": result.get("target"),
        "Time": result.get("time"),
        "Group": result.get("group"),
        "Series": result.get("series"),
        "Ignored": result.get("ignore"),
    }
    roles = [f" {title}: {', '.join(names)}." for title, names in columns.items() if names]
    text = f"Wrote {result['graph']}.{''.join(roles)}"
    if others := result.get("other_targets"):
        text += f"\nThe target is a guess. Other candidates: {', '.join(others)}. To choose, add --target COLUMN."
    return text


@app.command()
@with_data_options
def data(
    path: Annotated[Path, file_argument("PATH", "A table, a folder, or images.")],
    head: Annotated[int, typer.Option(min=0, metavar="N", help="Show the first rows as they were read.")] = 0,
    *,
    settings: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Show how a file is read: its columns, types, missing values and skipped lines."""
    with running_job(as_json):
        from ...jobs.data import data as read_data

        result = read_data(path, head=head, settings=settings)
    show(result, as_json, data_text)


def data_text(result: "DataResult") -> str:
    """Describe the columns, and list what was skipped and the first rows."""
    from ..text_output import short_cell, table_text

    keys = ["name", "type", "missing", "mean", "distinct"]
    parts = [
        f"{result['rows']:,} rows. " + ", ".join(f"{name}: {value}" for name, value in result["read_as"].items()),
        table_text([keys, *([short_cell(column.get(key)) for key in keys] for column in result["columns"])], left=2),
    ]
    if result.get("parts"):
        parts.append("Samples: " + ", ".join(f"{count:,} {part}" for part, count in result["parts"].items()))
    if result["skipped"]:
        parts.append("\n".join(f"Skipped, {found['where']}: {found['why']}" for found in result["skipped"]))
    if result.get("head"):
        names = [column["name"] for column in result["columns"]]
        parts.append(table_text([list(map(short_cell, row)) for row in (names, *result["head"])], left=len(names)))
    return "\n\n".join(parts)


@app.command()
def download(
    name: Annotated[str, typer.Argument(metavar="NAME", help="mnist, fashion-mnist or trec.")], as_json: AsJson = False
) -> None:
    """Download a public data set. Then give download:NAME as the data's path."""
    with running_job(as_json):
        from ... import api

        result = api.download(name)
    show(result, as_json, download_text)


def download_text(result: "DownloadResult") -> str:
    """Say where the data is, and how to use it."""
    return f"It is in {result['folder']}. Start with: gradwire new mine.gradwire --data {result['path']}"


@app.command()
def check(
    graph: Annotated[Path, file_argument("GRAPH|MODEL", "What to check.")],
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Show problems, shapes, parameters, FLOPs and memory."""
    with running_job(as_json):
        from ... import api
        from ..text_output import problem_text

        result = api.check(graph, settings=parse_assignments(assignments))
    show(result, as_json, check_text)
    for problem in result["problems"]:
        print(problem_text(problem["severity"], problem["node"], problem["message"], problem["fixes"]), file=sys.stderr)
    if any(problem["severity"] == "error" for problem in result["problems"]):
        raise typer.Exit(1)


def check_text(result: "CheckResult") -> str:
    """List the nodes with their shapes and parameters, and give the totals."""
    from ....engine.graph import shape_text
    from ...formatting import bytes_text
    from ..text_output import table_text

    rows = [
        [
            node["id"],
            node["type"],
            next((shape_text(tuple(shape)) for shape in node["shapes"].values()), ""),
            f"{node['parameters']:,}",
        ]
        for node in result["nodes"]
    ]
    totals = f"{result['parameters']:,} parameters, {result['flops']:,} FLOPs per sample"
    memory = f", {bytes_text(result['memory_bytes'])} to train." if result["memory_bytes"] else "."
    verdict = "" if result["problems"] else " No problems."
    return table_text([["node", "type", "shape", "parameters"], *rows], left=3) + f"\n\n{totals}{memory}{verdict}"


@app.command()
def load_weights(
    graph: Annotated[Path, file_argument("GRAPH", "The graph to load the weights into.")],
    model: Annotated[Path, file_argument("MODEL", "The trained model to take the weights from.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only report what would match.")] = False,
    as_json: AsJson = False,
) -> None:
    """Initialise a graph from another model's weights, and report which layers match."""
    with running_job(as_json):
        from ... import api

        result = api.load_weights(graph, model, dry_run=dry_run)
    show(result, as_json, load_weights_text)


def load_weights_text(result: "LoadWeightsResult") -> str:
    """Say which layers match, and whether the graph was changed."""
    lines = result["report"]
    if result["changed"]:
        lines = [*lines, "New runs of the graph now start from these weights."]
    return "\n".join(lines)
