"""Users' files and folders.

`files` turns the system's errors into sentences, `atomic` writes a file whole or not at all, `csv_files` writes tables,
and `strict_json` reads JSON. `limits` says how large things may be, and `size_checks` refuses what would not fit in
memory. `file_names` makes names that any system allows, and `paths` has the user's own folders.

The NumPy export copies all of them but `paths` and `strict_json`.
"""
