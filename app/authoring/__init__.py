"""Building and changing graphs, with no window.

- `graphs` opens and builds them, `starters` makes one for some data, and `data_nodes` chooses the data node.
- `table_setup` surveys a table under the user's choices, for the page that sets it up.
- `sample_data` and `template_gallery` list what is bundled.
- `automatic_settings`, `completion`, `main_settings`, `shorthand` and `port_compatibility` help while nodes are added
  and wired.
- `blocks`, `block_library` and `clipboard` group, store and copy nodes.
- `quickfix` finds the causes of problems, and the edits that remove them.
- `cost_summary`, `memory`, `parameter_matching` and `graph_diff` measure and compare graphs.
- `node_check` checks a node type's gradients.
"""
