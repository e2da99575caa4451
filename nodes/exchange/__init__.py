"""Networks on their way to and from other programs."""

from .deployment import Deployment, Result, Unexportable, deploy

__all__ = ["Deployment", "Result", "Unexportable", "deploy"]
