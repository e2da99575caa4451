"""The page, as large as the window, on which a table is set up for training.

`page` lays it out: the `question` of what to predict, the `reading` settings, and the `grid` of rows under its
`header`. Beside them are the selected `column` and the `notices`. `fields` has the editors that they share.
"""
