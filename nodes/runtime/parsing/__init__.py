"""Parsing the text of a table's cells.

`cells` is a column of strings, and `numbers` and `dates` read it in the forms that people write.
"""
