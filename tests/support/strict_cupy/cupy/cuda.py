"""Streams, graphs and pinned memory. Work is queued and runs only when something waits for it, as late as it may."""

import os
from collections import deque
from types import SimpleNamespace

counts = {"to_host": 0, "bytes_to_device": 0, "uploads": 0, "launches": 0, "replays": 0, "pool_freed": 0}
state = SimpleNamespace(stream=0, capture=None, done=0)
_queue = deque()


class CUDARuntimeError(RuntimeError):
    pass


class CUDADriverError(RuntimeError):
    pass


class OutOfMemoryError(MemoryError):
    pass


def fail_if_asked():
    if os.environ.get("STRICT_CUPY_FAULT") == "kernel":
        raise CUDADriverError("CUDA_ERROR_NO_BINARY_FOR_GPU: no kernel image is available")
    if os.environ.get("STRICT_CUPY_FAULT") == "crash":
        os._exit(139)


def refuse_in_capture(what):
    if state.capture is not None:
        raise RuntimeError(f"cudaErrorStreamCaptureUnsupported: {what}")


def enqueue(work, stream):
    if state.capture is None and stream == 0:
        _queue.append(work)
    elif state.capture is not None and stream == state.capture.ptr:
        state.capture.recorded.append(work)
    else:
        raise RuntimeError("cudaErrorStreamCaptureImplicit: work on a stream that is not the one in use")


def finish(until=None):
    if os.environ.get("STRICT_CUPY_FAULT") == "address":
        raise CUDARuntimeError("cudaErrorIllegalAddress: an illegal memory access was encountered")
    refuse_in_capture("waiting for the device, or a CuPy function that allocates")
    while _queue and (until is None or state.done < until):
        state.done += 1
        _queue.popleft()()


class Graph:
    def __init__(self, recorded):
        self._recorded = recorded

    def launch(self, stream=None):
        counts["replays"] += 1
        for work in self._recorded:
            enqueue(work, state.stream)


class Stream:
    def __init__(self, null=False, non_blocking=False):
        self.ptr = 0 if null else id(self)

    def __enter__(self):
        state.stream = self.ptr
        return self

    def __exit__(self, *error):
        state.stream = 0

    def begin_capture(self, mode=None):
        state.capture = SimpleNamespace(ptr=self.ptr, recorded=[])

    def end_capture(self):
        recorded, state.capture = state.capture.recorded, None
        return Graph(recorded)


class Event:
    def __init__(self, block=False, disable_timing=False):
        self._until = 0

    def record(self, stream=None):
        self._until = state.done + len(_queue)

    def synchronize(self):
        finish(self._until)


def get_current_stream(device_id=-1):
    return SimpleNamespace(ptr=state.stream)


def alloc_pinned_memory(size):
    refuse_in_capture("allocating")
    return bytearray(size)


runtime = SimpleNamespace(
    getDeviceProperties=lambda device: {"name": b"Strict stand-in"},
    memGetInfo=lambda: (10**9, 2 * 10**9),
    deviceSynchronize=finish,
    CUDARuntimeError=CUDARuntimeError,
)
driver = SimpleNamespace(CUDADriverError=CUDADriverError)
memory = SimpleNamespace(OutOfMemoryError=OutOfMemoryError)
