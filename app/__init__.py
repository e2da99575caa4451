"""What the user runs: the command line, the editor, and the jobs behind both."""
