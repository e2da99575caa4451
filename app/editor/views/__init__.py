"""The tabs under the canvas. Each is a page, which a `pane` shows and whose `save_menu` saves it.

- The graph and its data: `problems`, `rows`, `costs`.
- Runs: `curves`, `experiment`, `runs`, `compare`, `predicted`.
- The packages `evaluation`, `inspection` and `studies` have the others.
- `gallery` is no tab, but fills the window: images are labelled there.

A page that the worker feeds only while it is in view is a `live_page`.
"""
