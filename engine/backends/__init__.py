"""Back ends: where arrays live, and which kernel runs each op.

`reference` has one plain kernel for each op, and `cpu` and `cuda` have tuned ones. `backend` defines the interface,
`devices` chooses a back end by the size of the `work`, `resources` finds the cores and memory, and `cores` chooses
the number of threads. `binding` and `strides` serve both tuned back ends.
"""

from .backend import Array, Backend, BatchLoader, Dataset, Feeds, Precision, Step, Workspace
from .cores import default_threads
from .cuda import probe_gpu
from .devices import DEVICES, Device, DeviceStatus, device_statuses, open_backend, tuned_status
from .resources import available_memory, available_threads
from .work import Work

__all__ = [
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
    "default_threads",
    "device_statuses",
    "open_backend",
    "probe_gpu",
    "tuned_status",
]
