"""Back ends: where arrays live, and which kernel runs each op.

`reference` has one plain kernel for each op, and `cpu` and `cuda` have tuned ones. `backend` defines the interface,
`devices` chooses a back end by the size of the `work`, and `resources` finds the cores and memory. `binding` and
`strides` serve both tuned back ends.
"""

from .backend import BFLOAT16, Array, Backend, BatchLoader, Dataset, Feeds, Precision, Step, Workspace
from .cuda import probe_gpu
from .devices import DEVICES, Device, DeviceStatus, device_statuses, open_backend
from .resources import available_memory, available_threads
from .work import Work

__all__ = [
    "BFLOAT16",
    "DEVICES",
    "Array",
    "Backend",
    "BatchLoader",
    "Dataset",
    "Device",
    "DeviceStatus",
    "Feeds",
    "Precision",
    "Step",
    "Work",
    "Workspace",
    "available_memory",
    "available_threads",
    "device_statuses",
    "open_backend",
    "probe_gpu",
]
