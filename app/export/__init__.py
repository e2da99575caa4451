"""Writing graphs and models in forms that need no Gradwire."""
