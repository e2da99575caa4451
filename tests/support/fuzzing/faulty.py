"""Faulty readers, which show that the judging works."""

import pickle
import signal
from contextlib import suppress

from gradwire.app import api
from support.mutations import (
    CODE,
    PICKLE,
)


def reader_that_evaluates(random, originals):
    with suppress(Exception):
        eval(CODE[0])


def reader_that_unpickles(random, originals):
    with suppress(Exception):
        pickle.loads(PICKLE)


def reader_that_crashes(random, originals):
    raise KeyError("nodes")


def reader_that_mumbles(random, originals):
    raise api.GradwireError("bad header")


def reader_that_hangs(random, originals):
    signal.setitimer(signal.ITIMER_PROF, 0.01)
    while True:
        with suppress(Exception):
            random.random()
