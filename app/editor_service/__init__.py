"""The process that works for one editor window, and the window's `client` for it.

Its `server` extends the training server of `worker` with what only the user's own machine can do: the `relay` to a
cluster, the `relocation` of runs on Save as, short `experiments`, and the `prediction` of a file.
None of it imports Qt.
"""
