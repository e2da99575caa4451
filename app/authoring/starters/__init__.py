"""New graphs, and the starter network that suits some data."""
