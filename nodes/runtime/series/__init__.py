"""Time series.

Rows are told apart by their `keys`, laid on an even `timetable` by a `clock`, and cut into `windows` of past and future
steps. `origins` chooses the windows.
"""
