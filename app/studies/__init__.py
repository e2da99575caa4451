"""Many runs of one graph: to cross-validate it, or to find the best settings or whether some nodes help."""
