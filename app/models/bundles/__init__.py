"""The `.gwpack` file: a zip with a graph and, if chosen, its data and weights."""
