"""General widgets, the theme and icons. They know nothing of graphs or runs."""
