"""A job in a child process gives the same result, streams its progress, and can be cancelled."""

import os
from contextlib import closing
from pathlib import Path

import pytest

from gradwire.app import api
from gradwire.app.jobs.child_process import JobProcess, ProcessLostError, run_in_child
from gradwire.app.jobs.runner import Request
from gradwire.nodes.runtime.progress import Cancelled
from support import child_jobs


@pytest.fixture(autouse=True)
def child_finds_the_support_package(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(child_jobs.__file__).parents[1]), prepend=os.pathsep)


def test_the_result_is_that_of_a_call():
    request = Request(api.data, "sample:penguins", head=2)
    assert run_in_child(request, "job", "Starting") == request.run() == api.data("sample:penguins", head=2)


def test_an_error_arrives_as_its_sentence():
    with pytest.raises(api.GradwireError, match=r"^There is no .*cats"):
        run_in_child(Request(api.download, "cats"), "download", "Starting")


def test_a_listener_hears_the_job_and_cancels_it_and_the_job_cleans_up():
    def cancel_once_it_waits(stage, share):
        if stage != "Starting":
            assert (stage, share) == ("Waiting", 0.5) and Path("draft").exists()
            raise Cancelled

    with pytest.raises(Cancelled):
        run_in_child(Request(child_jobs.wait_with_a_draft, "draft"), "job", "Starting", cancel_once_it_waits)
    assert not Path("draft").exists()


@pytest.mark.parametrize("at_once", [True, False])
def test_a_cancelled_process_ends_as_cancelled_and_not_as_lost(at_once):
    with closing(JobProcess(Request(child_jobs.wait_with_a_draft, "draft"), "job")) as child:
        if not at_once:
            assert child.poll(60) == ["drafted"]
        child.cancel()
        while not child.ended:
            child.poll(1)
        with pytest.raises(Cancelled):
            child.result()


def test_a_lost_process_is_told_with_its_last_words():
    with pytest.raises(ProcessLostError, match=r"The export's process ended with status 3 \(The last words\)\. Try"):
        run_in_child(Request(child_jobs.crash), "export", "Starting")


@pytest.mark.slow
def test_a_crash_is_named_and_not_blamed_on_memory():
    name = "the exception 0xC0000005" if os.name == "nt" else "the signal SIGSEGV"
    with pytest.raises(ProcessLostError, match=f"The export's process ended with {name}. Try it again."):
        run_in_child(Request(child_jobs.read_address_zero), "export", "Starting")
