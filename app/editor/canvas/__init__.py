"""The canvas, on which the graph is drawn and edited. It follows the document's signals, and knows nodes by their ids.

As in Qt's graphics view, the `scene` holds `items` and finds them by position, and a `scene_view` pans, zooms and
paints it (`painting`, `cards`, `annotations`). The `canvas` adds the mouse and the keys: each drag is one of the
`gestures`, which include `moving` and `wiring`. The `minimap`, `breadcrumb`, `callouts` and `overlays` lie over it.
"""

from .canvas import Canvas

__all__ = ["Canvas"]
