"""Setting rows against what a model gives away about its training rows.

Rows that are merely new, few, a subset or shifted also differ from those. So a difference alone is
never a ground for an error: some other reading of the rows has to fit where theirs does not.
"""
