"""Counting a verdict that was given to a whole event once, however many frames it has."""

from collections.abc import Mapping

from fieldsearch.base.arrays import Array
from fieldsearch.review.verdicts import NO, UNSURE, YES, Verdict

STRENGTH = {NO: 0, UNSURE: 1, YES: 2}


def counted(verdicts: Mapping[int, Verdict], events: Array) -> dict[int, Verdict]:
    """Return the verdicts of the photos that were seen, and one frame for each other event."""
    strongest_seen: dict[int, int] = {}
    for photo_id, verdict in verdicts.items():
        if verdict.seen:
            event = int(events[photo_id])
            strongest_seen[event] = max(strongest_seen.get(event, -1), STRENGTH[verdict.verdict])
    stand_ins: dict[int, int] = {}
    for photo_id, verdict in verdicts.items():
        event = int(events[photo_id])
        if STRENGTH[verdict.verdict] > strongest_seen.get(event, -1):
            strongest_seen[event] = STRENGTH[verdict.verdict]
            stand_ins[event] = photo_id
    chosen = set(stand_ins.values())
    return {n: verdict for n, verdict in verdicts.items() if verdict.seen or n in chosen}
