"""Setting a table up for training, apart from how that is drawn.

`choices` holds what the user has said about a table. `survey` reads the table that way and suggests the rest, with each
column's tie to the target from `relations`, and what needs attention from `notices`.
"""
