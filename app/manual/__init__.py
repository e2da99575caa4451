"""The manual in `docs`, as the editor shows and searches it. Nothing here needs Qt.

`page` parses one page of Markdown, `contents` finds the pages and their order, and `search` ranks their sections
with the help of `vocabulary`. `node_entries` writes a node type's entry with `markup`, for the reference and plug-ins.
"""
