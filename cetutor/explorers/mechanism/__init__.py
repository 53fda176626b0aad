"""What all explorers share.

`explorer` and `controls` declare one. `canvas` draws it, `panel` holds its widgets, and `session`
joins the two in a notebook cell, with `streaming` to pace the slow ones.
"""
