"""Reading tables.

`formats` reads a file into a `grid` of text cells, with the help of a `parser`. On the way, `zipped` unpacks it and
`decoding` makes it text. The formats are `delimited` (with its `dialects`, `comments` and `stray_quotes`), `lines`,
`orange`, `arff`, and `json_lines` with `json_tables`.

`cropping` finds the table in the grid. From a `row_window`, `preambles` finds where it begins, and `headers` the rows
that `header_names` joins. For a model's new rows, `every_row` and `new_table` do the same and drop no line.

`table` then applies the `row_filter`, turns a `wide` table into series, and gives `summaries` and `column_doubts`. Its
base, `column_reader`, turns cells into values, with `type_inference`, `date_columns`, `label_columns`,
`missing_codes` and `plain_numbers`. `times` joins the columns of a time, with `times_of_day`. `path_columns` finds the
files that cells name.
"""
