"""Running a job in a child process, which streams its progress and can be cancelled.

The parent cancels by closing the pipe. The child takes that as Ctrl+C, so the job clears its drafts away and stops
its workers even if it never reports progress. The same happens when the parent dies.
"""

import signal
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing
from contextvars import ContextVar
from dataclasses import dataclass
from typing import IO, Generic, cast

from ...engine.errors import GradwireError, failure_text
from ...nodes.runtime.progress import Cancelled, Listener, listening, report_progress
from ..process import GRACE_SECONDS, interrupt_main_thread
from ..startup import lasting_imports
from ..worker.channel import CLOSED, Channel
from ..worker.endings import ending_of
from ..worker.spawning import exit_status, log_tail, reap, spawn
from .runner import Request, Result

_REPORT_SECONDS = 0.1

_send_to_parent: ContextVar[Callable[[object], None]] = ContextVar("send_to_parent")


@dataclass(frozen=True)
class _Progress:
    stage: str
    share: float


@dataclass(frozen=True)
class _Outcome:
    result: object = None
    failure: str = ""
    interrupted: bool = False


class ProcessLostError(GradwireError):
    """A job's process ended without an answer."""


class JobProcess(Generic[Result]):
    """The parent's end of a process that runs one request. `noun` is what to call the job if the process is lost."""

    def __init__(self, request: Request[Result], noun: str) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process, self._channel = spawn(__name__, self.log)
        self._channel.send(request)
        self._noun = noun
        self._outcome: _Outcome | None = None
        self.progress: tuple[str, float] | None = None
        """The stage that the job last reported, and the share of it that is done."""
        self.cancelled = False
        self.ended = False

    def poll(self, timeout: float = 0) -> list[object]:
        """Bring `progress` and `ended` up to date, and return what the job has published since the last call."""
        published = []
        for message in self._channel.receive(timeout):
            if isinstance(message, _Progress):
                self.progress = message.stage, message.share
            elif isinstance(message, _Outcome):
                self._outcome, self.ended = message, True
            elif message is CLOSED:
                self.ended = True
            else:
                published.append(message)
        return published

    def result(self) -> Result:
        """Return the result of a job that has ended, or raise `Cancelled`, `ProcessLostError` or the job's error."""
        outcome = self._outcome or _Outcome(interrupted=True)
        if self._outcome is None and not self.cancelled:
            raise ProcessLostError(f"{self.loss_text()} Try it again.")
        if outcome.interrupted:
            raise Cancelled
        if outcome.failure:
            raise GradwireError(outcome.failure)
        return cast(Result, outcome.result)

    def loss_text(self) -> str:
        """Say in a sentence how a process has ended that gave no answer."""
        return f"The {self._noun}'s process ended {ending_of(exit_status(self.process), log_tail(self.log)).cause}."

    def cancel(self) -> None:
        """Ask the job to stop, without waiting for it."""
        self.cancelled = True
        self._channel.close()

    def close(self) -> None:
        """Cancel the job if it is still under way, and wait for the process. One that does not exit is killed."""
        reap(self.process, self._channel, GRACE_SECONDS)
        self.log.close()


def run_in_child(request: Request[Result], noun: str, stage: str, on_progress: Listener = report_progress) -> Result:
    """Run a request in a child process, and wait for its result.

    Args:
        request: The job and its arguments. They and the result must be picklable.
        noun: What to call the job if its process is lost, such as "export".
        stage: What progress shows while the process starts.
        on_progress: Hears the job's progress, ten times a second or more. It cancels the job by raising.
    """
    with closing(JobProcess(request, noun)) as child:
        while not child.ended:
            on_progress(*(child.progress or (stage, 0.0)))
            child.poll(_REPORT_SECONDS)
        return child.result()


def publish(update: object) -> None:
    """Send the parent a partial result, which it gets from `JobProcess.poll`. Only a job in a child may call it."""
    _send_to_parent.get()(update)


def throttled(listener: Listener) -> Listener:
    """Return a listener that passes on each new stage at once, and other progress at most ten times a second."""
    last_stage, due = "", 0.0

    def hear(stage: str, share: float) -> None:
        nonlocal last_stage, due
        if stage != last_stage or time.monotonic() >= due:
            last_stage, due = stage, time.monotonic() + _REPORT_SECONDS
            listener(stage, share)

    return hear


def _run_until_closed(request: Request[object], channel: Channel) -> object:
    interrupted = False

    def interrupt_once(*_: object) -> None:
        nonlocal interrupted
        if not interrupted:
            interrupted = True
            raise KeyboardInterrupt

    def interrupt_when_closed() -> None:
        channel.receive(None)
        while not interrupted:  # A signal that comes just before a wait begins does not end it.
            interrupt_main_thread()
            time.sleep(_REPORT_SECONDS)

    signal.signal(signal.SIGTERM, interrupt_once)
    try:
        threading.Thread(target=interrupt_when_closed, daemon=True).start()
        with listening(throttled(lambda stage, share: channel.send(_Progress(stage, share)))):
            return request.run()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)


def serve(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    """In the child, run the one request that comes, and send its outcome."""
    with lasting_imports():  # Unpickling the request imports its job.
        channel = Channel(incoming, outgoing)
        messages = channel.receive(None)
    if CLOSED in messages:
        return
    _send_to_parent.set(channel.send)
    try:
        outcome = _Outcome(_run_until_closed(messages[0], channel))
    except KeyboardInterrupt:
        outcome = _Outcome(interrupted=True)
    except (GradwireError, OSError, MemoryError) as error:
        outcome = _Outcome(failure=failure_text(error))
    channel.send(outcome)
    channel.finish()
