"""A `ChartSpec` as pyqtgraph items.

The `renderer` lays out a `view_box` of `items` with its `axes`, `legend`, `color_bar` and `labels`. The package above
has loaded PySide6 by now, and pyqtgraph takes whichever Qt binding it finds loaded.
"""

import pyqtgraph

# Its limit drops the last movement before the pointer rests, so a drag would end short.
pyqtgraph.setConfigOptions(mouseRateLimit=0)
