"""Back ends: where arrays live, and which kernel runs each op."""

from .backend import Array, Backend, Precision, Step, Workspace
from .devices import DEVICES, Device, DeviceStatus, device_statuses, open_backend
from .resources import available_memory, available_threads

__all__ = [
    "DEVICES",
    "Array",
    "Backend",
    "Device",
    "DeviceStatus",
    "Precision",
    "Step",
    "Workspace",
    "available_memory",
    "available_threads",
    "device_statuses",
    "open_backend",
]
