"""The main window, the layout of its parts, and what the open windows share."""
