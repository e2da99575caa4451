"""The window that shows the manual. It is imported when help is first asked for.

`window` puts together `reader`, which shows a page, `contents_tree` and `hit_list`, the results of a search.
"""
