"""Time series.

Rows are told apart by their `keys`, laid on an even `timetable` by a `clock`, and cut into `windows` of past and future
steps. `origins` chooses the windows, `window_columns` finds a column in them, and `synthetic` makes series up.
"""
