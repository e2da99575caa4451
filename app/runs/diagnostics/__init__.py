"""What is going wrong in a run, at which node, and what would help."""
