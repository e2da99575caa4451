"""Quick fixes: where a problem comes from, and the edits that remove it.

`upstream` traces wires back, and `causes` finds the node to blame. `adapters` has chains of nodes that convert shapes,
`search` proposes fixes and tries them, and `fixes` holds them as data.
"""
