"""New graphs, and the starter network that suits some data.

`new_graph` is the way in. `roles` completes the data node's settings, with `target_guess`, `image_ids` and
`time_formats`. `decisions` judges the table's values with `target_type`, `split_choice`, `unnamed_ids` and
`copied_rows`. `networks` then lays out the inputs' branches and the targets' heads, which the
input kinds and the tasks describe, and `tabular` an ensemble for a table. Both place their nodes with `layout`.
`pretrained_offer` says when a pretrained network would do better, and `photo_transfer` and `text_transfer` adapt it.
"""
