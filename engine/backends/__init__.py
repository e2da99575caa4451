"""Back ends: where arrays live, and which kernel runs each op."""

from .backend import Array, Backend, Precision, Step, Workspace
from .cores import available_threads
from .devices import DEVICES, Device, DeviceStatus, device_statuses, open_backend

__all__ = [
    "DEVICES",
    "Array",
    "Backend",
    "Device",
    "DeviceStatus",
    "Precision",
    "Step",
    "Workspace",
    "available_threads",
    "device_statuses",
    "open_backend",
]
