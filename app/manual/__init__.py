"""The manual in `docs`, as the editor shows and searches it. Nothing here needs Qt.

`page` parses one page of Markdown, `contents` finds the pages and their order, and `search` ranks their sections.
`node_entries` writes a node type's entry with the help of `markup`, for the reference and for plug-ins.
"""
