"""Real kills, in the middle of saving. `support/killing.py` tells how they are dealt and what is checked."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and Linux's timers")


def findings(**job):
    program = Path(__file__).parents[2] / "support" / "killing.py"
    ended = subprocess.run(
        [sys.executable, "-P", program, json.dumps(job)],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # Threads do not survive a fork.
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert ended.returncode == 0, ended.stderr
    print(ended.stdout)
    return json.loads(ended.stdout)


@pytest.mark.slow
def test_200_kills_at_random_moments_during_saves_lose_nothing():
    found = findings(kills={"graph": 70, "model": 70, "run": 60})
    assert sum(one["kills"] for one in found.values()) == 200
    assert [one["broken"] for one in found.values()] == [0, 0, 0]
    assert found["run"]["resumed"] >= 20 and found["run"]["ended otherwise"] == 0
    # Only a kill that leaves a half-made draft behind counts as inside.
    assert all(one["inside a write"] for one in found.values())
    assert sum(one["inside a write"] for one in found.values()) >= 30


def test_the_same_kills_break_files_that_are_written_in_place():
    found = findings(kills={"graph": 25, "model": 25}, plain=True)
    assert found["graph"]["broken"] and found["model"]["broken"]


@pytest.mark.slow
def test_a_kill_between_any_two_changes_to_a_runs_folder_loses_nothing():
    (found,) = findings(kills={"run": "before every change"}).values()
    assert found["resumed"] >= found["kills"] > 100
    assert found["broken"] == found["ended otherwise"] == 0
