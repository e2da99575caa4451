"""Graphs and plots as drawings, and drawings as files.

- `drawing` is a list of shapes and texts, which `text_metrics` measures. `plots` draws numbers on axes.
- A graph's figure is made in stages: `diagram` decides what it says, `columns` and `rows` place the cards, `routing`
  the wires, `card_styles` and `panels` draw them, and `figure` packs the panels.
- `svg` and `pdf_png` write the files. Only `qt_painter` needs Qt, and it runs in a child process.
"""
