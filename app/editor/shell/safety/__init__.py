"""Keeping the user's work through crashes, outside changes and our own faults."""
