"""Graphs and plots as drawings, and drawings as files. Only `painting` needs Qt, and it runs in a child process."""
