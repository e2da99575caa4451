"""Reading tables.

`formats` reads a file into a `grid` of text cells, with the help of a `parser`. `cropping` finds the table in the
grid, and `table` types its columns. For a model's new rows, `every_row` and `new_table` do the same and drop no line.
`path_columns` finds the files that cells name.
"""
