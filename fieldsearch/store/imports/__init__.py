"""What imported files say about photos, laid over what the photos say about themselves.

Every import is kept whole, and a photo's columns hold the outcome of all of them, so that filters
read nothing else. The photo's own value of each column that an import has set is kept beside them
in `overridden`, and comes back when the import is undone.
"""
