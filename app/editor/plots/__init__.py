"""Chart descriptions of our data. Each function turns numbers into a `ChartSpec`, which `charts` draws.

- Training: `curve_chart`, `experiment`.
- Evaluation: `confusion`, `threshold_curves`, `calibration`, `residuals`, `forecast`, `importance`.
- Inside the network: `picture_chart` with a function for each kind of picture in `pictures`, and `contributions`.
- Studies: `study`, `parallel_coordinates`.

`thumbnails` paints the same data in small, without a chart.
"""
