"""A space's unit vectors: float16 rows in fixed-size segment files, only ever appended.

Rows are written at the committed offset and synced, and only then committed in SQLite, so a crash
leaves nothing but unclaimed bytes. Rows are never renumbered. When a photo has several, the last
one counts.

Row numbers are for `store` and `index`. Every other package speaks in photo ids.
"""

from fieldsearch.store.vectors.segments import SEGMENT_ROWS
from fieldsearch.store.vectors.snapshot import Snapshot
from fieldsearch.store.vectors.space import Space, SpaceAddress, Spaces, Writer

__all__ = ["SEGMENT_ROWS", "Snapshot", "Space", "SpaceAddress", "Spaces", "Writer"]
