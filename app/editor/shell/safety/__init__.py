"""Keeping the user's work through crashes, outside changes and our own faults.

`autosave` writes `recovery_copies`, and `recovery_offer` brings them back. `file_watcher` and `file_lock` notice other
programs at the graph's file. `error_log` and `run_failures` show what went wrong.
"""
