"""How well a model predicts: metrics, scores by class, calibration, column importance, and the numbers for charts."""
