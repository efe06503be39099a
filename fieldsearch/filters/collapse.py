"""The kinds of group that a list of photos can be collapsed by."""

from fieldsearch.base.errors import QueryError

COLLAPSES = ("events", "similar")


def require_collapse(kind: str) -> None:
    """Raise `QueryError` unless photos can be collapsed by this kind of group."""
    if kind not in COLLAPSES:
        raise QueryError(f"Results cannot be collapsed by {kind!r}. Choose events or similar.")
