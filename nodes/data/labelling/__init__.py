"""Labels that the user gives to images, apart from the images.

`label_file` reads and writes their CSV file, and `overrides` puts them in place of the labels that the data has.
`suggested` keeps those that are accepted suggestions out of the scores.
"""
