"""The report: one page that tells of a graph, its data and a run, and needs nothing beside it."""
