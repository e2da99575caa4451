"""Parsing the text of a table's cells.

`cells` is a column of strings, and `numbers` and `dates` read it in the forms that people write. `date_forms` lists
those of dates, `date_guesses` decides what only a whole column shows, and `time_names` goes by a column's name.
"""
