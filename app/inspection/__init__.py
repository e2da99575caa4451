"""Looking inside a run, with unfused Programs that write no training state."""
