"""A program that kills processes while they save, looks at what they leave, and prints its findings as JSON.

It imports Gradwire once and forks each victim, since a fresh interpreter would take a second. A victim counts its
changes to the disk, and just before a chosen one has the system's timer send it SIGKILL a chosen time later. So the
moments follow from the seed, and do not depend on when another process gets a core.
"""

import ctypes
import json
import mmap
import os
import random
import signal
import sys
import traceback
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from gradwire.app import api
from gradwire.app.authoring.graphs import copy_of, set_settings
from gradwire.app.models.loading import read_model
from gradwire.app.models.model_file import read_position
from gradwire.app.runs.launcher import Launcher
from gradwire.app.runs.run_folder import RunFolder
from gradwire.engine.training import Snapshot
from gradwire.nodes.storage import atomic
from gradwire.nodes.storage.atomic import TEMPORARY_NAMES

LIBRARY = ctypes.CDLL("librt.so.1")
ACKNOWLEDGED = np.frombuffer(mmap.mmap(-1, 8), np.int64)
"""Shared with the victim, which sets it once a save has returned."""
LISTENERS = []


def hear(event, arguments):
    """Python tells of each of these just before it happens."""
    opens_to_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if opens_to_write or event in ("os.rename", "os.remove", "os.link", "os.mkdir"):
        for listener in LISTENERS:
            listener(event, arguments)


def kill_self_in(seconds):
    if not seconds:
        os.kill(os.getpid(), signal.SIGKILL)
    timer, event = ctypes.c_void_p(), (ctypes.c_int * 16)()
    event[ctypes.sizeof(ctypes.c_void_p) // 4] = signal.SIGKILL  # In struct sigevent, it follows a pointer.
    assert LIBRARY.timer_create(1, event, ctypes.byref(timer)) == 0
    assert LIBRARY.timer_settime(timer, 0, (ctypes.c_long * 4)(0, 0, 0, int(seconds * 1e9)), None) == 0


def killed(work, change, delay):
    """Whether a process that does the `work` was killed, `delay` after the change with that number, before its end."""
    if not (victim := os.fork()):
        left = iter(range(change, -(10**9), -1))
        LISTENERS[:] = [lambda *_: next(left) or kill_self_in(delay)]
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(victim, 0)[1])
    assert status in (0, -signal.SIGKILL), status
    return status != 0


def state_in(model):
    """Its position and the bytes of all its arrays. The best is saved with the graph of the day, so that may differ."""
    content = model.read_bytes()
    return repr(read_position(model)), content[8 + int.from_bytes(content[:8], "little") :]


def changes_of(work):
    """How many a process makes that does it all, and the states in the models that it writes."""
    seen, contents = Counter(), set()

    def note(event, arguments):
        seen[event] += 1
        if event == "os.rename" and str(arguments[1]).endswith(".gwmodel"):
            contents.add(state_in(Path(arguments[0])))

    LISTENERS[:] = [note]
    work()
    LISTENERS.clear()
    return seen.total(), contents


def network(**training):
    builder = api.GraphBuilder(**training)
    points = builder.add("toy", pattern="moons", points=100, noise=0.3)
    hidden = builder.add("dropout", builder.add("dense", points, units=16, activation="relu"))
    builder.add("cross_entropy", builder.add("dense", hidden, units="target"), points["target"])
    return builder.graph


class Saves:
    """One file is saved over and over, each time with other contents."""

    def __init__(self, name, versions):
        self.path, self.versions, self.contents = Path(name), versions, []
        for save in versions:
            save(self.path)
            self.contents.append(self.path.read_bytes())
        assert len(set(self.contents)) == len(versions)
        self.changes, _ = changes_of(self.work)

    def work(self):
        for number, save in list(enumerate(self.versions))[1:]:
            save(self.path)
            ACKNOWLEDGED[0] = number

    def trial(self, moments, findings):
        self.path.write_bytes(self.contents[0])
        ACKNOWLEDGED[0] = 0
        if killed(self.work, *next(moments)):
            findings["kills"] += 1
            findings["inside a write"] += any(drafts := list(Path().glob(TEMPORARY_NAMES)))
            findings["broken"] += self.path.read_bytes() not in self.contents[ACKNOWLEDGED[0] :][:2]
            for draft in drafts:
                draft.unlink()


def graph_saves():
    graphs = [network(seed=number) for number in range(4)]
    for number, graph in enumerate(graphs):
        graph.description = str(number) * (200_000 + 10_000 * number)
    return Saves("g.gradwire", [partial(api.save_graph, graph) for graph in graphs])


def model_saves():
    set_settings(graph := network(), {"dense_1.units": 20_000})
    run = Launcher("numpy").begin(graph, Path("model.runs"))
    model = run.model(best=False)
    states = [Snapshot({name: values + number for name, values in model.weights.items()}) for number in range(4)]
    return Saves("m.gwmodel", [replace(model, state=state).save for state in states])


class Runs:
    """A run with two live edits. Its rate drops on plateaus, so its weights depend on its remembering the best.

    With this seed, a drop and then a new best lie between the same two checkpoints.
    """

    EDITS = ((10, {"training.learning_rate": 0.2}), (20, {"dense_1.units": 24}))

    def __init__(self):
        self.graph = network(
            epochs=6, batch_size=16, learning_rate=0.03, schedule="plateau", drop_every=2, validate_every=2, seed=2
        )
        self.count, ACKNOWLEDGED[0] = 0, -1
        self.changes, self.contents = changes_of(self.work)
        self.unbroken = self.outcome()
        assert read_model(self.path / "checkpoints/last.gwmodel").state.position.drops

    @property
    def path(self):
        return Path(f"{self.count}.runs/0001")

    def work(self):
        """As a user would: resume if there is a checkpoint, and make the edits that the run does not have."""
        if any(self.path.glob("checkpoints/*.gwmodel")):
            run = Launcher("numpy").resume(RunFolder(self.path))
        else:
            RunFolder(self.path, {"state": ""}).abandon()
            run = Launcher("numpy").begin(copy_of(self.graph), self.path.parent)
        assert run.loop.step >= ACKNOWLEDGED[0], "an acknowledged checkpoint is lost"
        ACKNOWLEDGED[0] = run.loop.step
        while not run.loop.finished:
            for step, settings in self.EDITS[run.loop.store.position.edits :]:
                if step == run.loop.step:
                    set_settings(graph := copy_of(run.graph), settings)
                    run.edit(graph)
            run.loop.advance(5 - run.loop.step % 5)
            if run.loop.step % 5 == 0:
                run.save_checkpoints()
                ACKNOWLEDGED[0] = run.loop.step
        run.close()

    def outcome(self):
        folder = RunFolder(self.path)
        history = folder.history()
        return {
            "checkpoints": [folder.checkpoint(name).read_bytes() for name in ("last", "best")],
            "record": [folder.record[key] for key in ("state", "steps", "best_step", "validation")],
            "curves": [curves["loss"].values.tolist() for curves in (history.training, history.validation)],
            "edits": history.marks,
            "drafts": list(self.path.glob(f"checkpoints/{TEMPORARY_NAMES}")),
        }

    def is_whole(self):
        """Each checkpoint holds, byte for byte, a state that the unbroken run wrote."""
        if (self.path / "run.json").exists():
            RunFolder(self.path).graph_after([])
        return all(state_in(file) in self.contents for file in self.path.glob("checkpoints/*.gwmodel"))

    def trial(self, moments, findings, kills=1):
        """With several `kills`, the later ones hit the process that resumes."""
        self.count, ACKNOWLEDGED[0] = self.count + 1, -1
        for _ in range(kills):
            before = set(self.path.rglob(TEMPORARY_NAMES))
            if not killed(self.work, *next(moments)):
                break
            findings["kills"] += 1
            findings["inside a write"] += bool(set(self.path.rglob(TEMPORARY_NAMES)) - before)
            findings["broken"] += not self.is_whole()
        if RunFolder.leniently(self.path).record.get("best_step") is None:
            self.work()
        findings["resumed"] += 1
        findings["ended otherwise"] += self.outcome() != self.unbroken


def random_moments(seed, changes):
    """Just before any change, or up to 3 ms later."""
    chance = random.Random(seed)
    while True:
        yield chance.randrange(changes), 10 ** chance.uniform(-5.5, -2.5)


def write_plainly():
    """What the checks must be able to tell from the real thing."""
    real = atomic.write_atomically
    for module in [module for name, module in sys.modules.items() if name.startswith("gradwire")]:
        if vars(module).get("write_atomically") is real:
            module.write_atomically = Path.write_bytes


def main(job):
    sys.addaudithook(hear)
    if job.get("plain"):
        write_plainly()
    report = {}
    for seed, (kind, kills) in enumerate(job["kills"].items()):
        subject = {"graph": graph_saves, "model": model_saves, "run": Runs}[kind]()
        findings = report[kind] = Counter()
        if kills == "before every change":
            for change in range(subject.changes):
                subject.trial(iter([(change, 0)]), findings)
            continue
        moments = random_moments(seed, subject.changes)
        while left := kills - findings["kills"]:
            subject.trial(moments, findings, kills=min(left, 3)) if kind == "run" else subject.trial(moments, findings)
    print(json.dumps(report))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
