"""Reading tables.

`formats` reads a file into a `grid` of text cells, with the help of a `parser`. On the way, `zipped` unpacks it and
`decoding` makes it text. The formats are `delimited` (with its `dialects`, `comments` and `stray_quotes`), `lines`,
`orange`, `arff`, and `json_lines` with `json_tables`.

`cropping` finds the table in the grid. From a `row_window`, `preambles` finds where it begins, and `headers` the rows
that `header_names` joins. `table` then types its columns. For a model's new rows, `every_row` and `new_table` do the
same and drop no line. `path_columns` finds the files that cells name.
"""
