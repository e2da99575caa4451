"""The panels round the canvas, and their layout.

- The layout: `workbench` docks the panels, `view_area` and `activity_bar` hold the views, and `navigator` reveals them.
- The inspector's tabs: `node`, `training` and `data`. Their settings are a `form` of `fields`.
- Beside the canvas: `palette` and `outline`. Above and below it: `toolbar` and `status`.
- The first page: `welcome`, with `template_tiles`. The page that sets a table up: `table_page`.
"""
