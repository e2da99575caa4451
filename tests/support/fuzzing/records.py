"""Fuzzers of runs, studies and bundles."""

import json
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

from gradwire.app import api
from gradwire.app.cli.commands.runs import runs_text
from gradwire.app.runs.run_folder import RunFolder
from gradwire.app.studies.store import load_results
from support.fuzzing.data_files import write_archive
from support.fuzzing.graph_files import spoil_model, spoiled_json
from support.fuzzing.originals import QUICK
from support.fuzzing.using import predict_rows, require_sound
from support.mutations import (
    TEXTS,
    spoil_bytes,
    spoil_structure,
)


def _spoil_record(random, file):
    if file.suffix == ".jsonl":
        lines = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines() if line]
        spoil_structure(random, lines)
        content = "".join(json.dumps(line) + "\n" for line in lines).encode()
        file.write_bytes(spoil_bytes(random, content) if random.random() < 0.15 else content)
    else:
        file.write_bytes(spoiled_json(random, json.loads(file.read_bytes())))


def runs(random, originals):
    for name in ("homes.csv", "classes.gradwire"):
        shutil.copy(originals / name, name)
    folder = Path(shutil.copytree(originals / "classes.runs", "classes.runs"), "0001")
    file = folder / random.choice(
        (
            "run.json",
            "run.json",
            "metrics.jsonl",
            "edits.jsonl",
            "graph.gradwire",
            "checkpoints/last.gwmodel",
            "checkpoints/best.gwmodel",
        )
    )
    if random.random() < 0.05:
        file.unlink()
    elif file.suffix == ".gwmodel":
        spoil_model(random, file.absolute(), file)
    else:
        _spoil_record(random, file)
    runs_text(api.runs("classes.gradwire"))
    with suppress(api.GradwireError):
        RunFolder(folder).history()
        api.save_curves(folder, "curves.csv")
        api.compare_runs(folder, originals / "classes.runs" / "0001")
    if random.random() < 0.2:
        with suppress(api.GradwireError):
            api.replay(folder, **QUICK)
    api.train("classes.gradwire", "resumed.gwmodel", resume="last", epochs=3, **QUICK)


def studies(random, originals):
    (folder,) = Path(shutil.copytree(originals / "blocks.runs" / "studies", "blocks.runs/studies")).glob("0*")
    _spoil_record(random, folder / random.choice(("study.json", "trials.jsonl")))
    study_results = load_results(folder)
    study_results.ranking()
    study_results.comparison()
    study_results.save_table(Path("trials.csv"))


def bundles(random, originals):
    with zipfile.ZipFile(originals / "classes.gwpack") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name, way = random.choice(sorted(members)), random.random()
    if way < 0.15:
        members[random.choice(("../", "/", "data/", "")) + random.choice(TEXTS)] = members.pop(name)
    elif way < 0.6 and name.endswith(".gwmodel"):
        Path("within").write_bytes(members[name])
        members[name] = Path(spoil_model(random, Path("within").absolute(), "within")).read_bytes()
    elif way < 0.6 and not name.endswith(".csv"):
        members[name] = spoiled_json(random, json.loads(members[name]))
    write_archive(path := Path("spoiled.gwpack"), members)
    if way >= 0.6:
        content = path.read_bytes()
        directory = content.index(b"PK\1\2") * (way < 0.9)
        path.write_bytes(content[:directory] + spoil_bytes(random, content[directory:]))
    require_sound(path)
    predict_rows(path, originals / "homes.csv")
