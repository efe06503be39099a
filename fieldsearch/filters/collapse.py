"""The kinds of group that a list of photos can be collapsed by."""

from fieldsearch.base.errors import QueryError

# Each kind, and the word for one of its groups.
COLLAPSES = {"events": "event", "similar": "group"}


def require_collapse(kind: str) -> None:
    """Raise `QueryError` unless photos can be collapsed by this kind of group."""
    if kind not in COLLAPSES:
        raise QueryError(f"Results cannot be collapsed by {kind!r}. Choose events or similar.")
