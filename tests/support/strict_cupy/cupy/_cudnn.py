"""The part of cuDNN's graph API that runs one convolution. runtime.cpp passes the calls on to here.

It suggests four engines, of which only the last is fit for float32: the first adds in no fixed order, the second cannot
be planned, and the third uses tensor cores.
"""

import ctypes
from ctypes import CFUNCTYPE, POINTER, c_float, c_int, c_int64, c_void_p
from types import SimpleNamespace

import numpy as np

from . import cuda
from ._cublas import Handle, read, strided, write

_BAD_PARAMETER, _NOT_SUPPORTED, _FAILED = 2000, 3000, 5000
_C_TYPES = {0: c_int64, 1: c_int, 3: c_int64, 4: c_float, 6: c_int64, 7: c_int, 8: c_int, 11: c_int, 15: c_int64}
_NOTES = [4], [], [0], []
_WORKSPACE_BYTES = 1000
_OPERATIONS = {10: (702, 704, 703, 705), 12: (708, 710, 709, 711), 11: (714, 716, 715, 717)}
"""By descriptor, the attributes for the convolution, the images, the filters and the results."""

_descriptors = [None]


@CFUNCTYPE(c_int, c_int, POINTER(c_int64))
def _create(kind, descriptor):
    descriptor[0] = len(_descriptors)
    _descriptors.append(SimpleNamespace(kind=kind, values={}, is_final=False, engine=None, graph=None))
    return 0


@CFUNCTYPE(c_int, c_int64, c_int, c_int, c_int64, c_void_p)
def _set(descriptor, name, kind, count, address):
    values = list((_C_TYPES[kind] * count).from_address(address))
    if kind == 15:
        values = [_descriptors[one] for one in values]
        if not all(one.is_final for one in values):
            return _BAD_PARAMETER
    _descriptors[descriptor].values[name] = values
    return 0


@CFUNCTYPE(c_int, c_int64)
def _finalize(descriptor):
    own = _descriptors[descriptor]
    if own.kind == 5 and own.values[401][0].engine == 1:
        return _NOT_SUPPORTED
    own.is_final = True
    return 0


@CFUNCTYPE(c_int, c_int64, c_int, c_int, c_int64, POINTER(c_int64), c_void_p)
def _get(descriptor, name, kind, room, count, address):
    own, given = _descriptors[descriptor], (_C_TYPES[kind] * room).from_address(address)
    if name == 202:
        count[0] = len(_NOTES)
        for engine in range(len(_NOTES)):
            vars(_descriptors[given[engine]]).update(engine=engine, graph=own.values[201][0], is_final=True)
    elif name == 300:
        count[0], _descriptors[given[0]].engine = 1, own.engine
    else:
        found = _NOTES[own.engine] if name == 1303 else [_WORKSPACE_BYTES]
        count[0], given[: len(found)] = len(found), found
    return 0


def _convolve(kind, geometry, x, w, y):
    """Compute the one of the three arrays, whose channels come second, that this kind of operation gives."""
    (gaps, strides, after, before), (rows, columns) = (geometry[name] for name in (102, 103, 104, 105)), y.shape[2:]
    padded = np.pad(np.zeros_like(x) if kind == 12 else x, ((0, 0), (0, 0), *zip(before, after, strict=True)))
    results, of_filters = np.zeros_like(y), np.zeros_like(w)
    for down, across in np.ndindex(w.shape[2:]):
        under = padded[:, :, down * gaps[0] :: strides[0], across * gaps[1] :: strides[1]][:, :, :rows, :columns]
        if kind == 10:
            results += np.einsum("nchw,kc->nkhw", under, w[:, :, down, across], optimize=True)
        elif kind == 11:
            of_filters[:, :, down, across] = np.einsum("nchw,nkhw->kc", under, y, optimize=True)
        else:
            under += np.einsum("nkhw,kc->nchw", y, w[:, :, down, across], optimize=True)
    of_images = padded[:, :, before[0] :, before[1] :][:, :, : x.shape[2], : x.shape[3]]
    return {10: results, 11: of_filters, 12: of_images}[kind]


@CFUNCTYPE(c_int, POINTER(Handle), c_int64, c_int64)
def _execute(handle, plan, pointers):
    configuration, pack = _descriptors[plan].values[401][0], _descriptors[pointers].values
    (operation,) = configuration.graph.values[801]
    geometry, *tensors = (operation.values[name][0].values for name in _OPERATIONS[operation.kind])
    addresses = dict(zip(pack[1000], pack[1001], strict=True))
    if configuration.engine == 0 or any(addresses[one[906][0]] % one[900][0] for one in tensors):
        return _BAD_PARAMETER

    def work():
        arrays = [
            strided(addresses[one[906][0]], {0: np.float32, 9: np.uint16}[one[901][0]], one[902], one[903])
            for one in tensors
        ]
        ctypes.memset(pack[1003][0], 255, _WORKSPACE_BYTES)
        with np.errstate(all="ignore"):
            found = _convolve(operation.kind, geometry, *(read(one, configuration.engine == 2) for one in arrays))
        write(arrays[{10: 2, 11: 1, 12: 0}[operation.kind]], found)

    try:
        cuda.enqueue(work, handle.contents.stream or 0)
    except RuntimeError:
        return _FAILED
    cuda.counts["convolutions"] += 1
    return 0


FUNCTIONS = {"create": _create, "set": _set, "get": _get, "finalize": _finalize, "execute": _execute}
