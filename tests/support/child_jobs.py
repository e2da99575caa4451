"""Functions for a child process to run as requests."""

import faulthandler
import os
import shutil
import sys
import time
from pathlib import Path

from gradwire.app.jobs.child_process import publish
from gradwire.nodes.runtime.progress import report_progress


def wait_with_a_draft(draft):
    """Report once and never again, as a job does that is stuck in a library."""
    try:
        Path(draft).mkdir()
        publish("drafted")
        report_progress("Waiting", 1, 2)
        time.sleep(300)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def crash():
    print("The last words", file=sys.stderr, flush=True)
    os._exit(3)


def read_address_zero():
    faulthandler._read_null()
