"""The rules of judging: which photos a verdict changes, and how an event's verdict counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from fieldsearch.base.arrays import Array
from fieldsearch.review.verdicts import NO, UNSEEN, UNSURE, YES, Changes, Verdict

# An event is a match if any frame is, so a verdict never gives way to a weaker one unasked.
_STRENGTH = {UNSEEN: -1, NO: 0, UNSURE: 1, YES: 2}


@dataclass(frozen=True)
class JudgedGroup:
    """The photos that a reviewer named, and the other frames of their event, if it is judged."""

    named: Sequence[int]
    other_frames: Sequence[int] = ()


@dataclass(frozen=True)
class Judgement:
    """A verdict that is about to be given. `Study.judge` explains the fields.

    With `labels` or `note` as None, each photo keeps its own.
    """

    verdict: str
    labels: tuple[str, ...] | None = None
    note: str | None = None
    keep_matches: bool = False
    overrule: bool = False

    def apply(self, groups: Sequence[JudgedGroup], earlier: Mapping[int, Verdict]) -> Changes:
        """Return what this changes and what it keeps, given the photos' earlier verdicts."""
        changes = Changes()
        for group in groups:
            for photo_id in group.named:
                self._judge_named(photo_id, earlier.get(photo_id), changes)
            corrected = self._corrected_verdicts(group, earlier, changes)
            for photo_id in group.other_frames:
                self._judge_other_frame(photo_id, earlier.get(photo_id), corrected, changes)
        return changes

    def _judge_named(self, photo_id: int, old: Verdict | None, changes: Changes) -> None:
        if old and self.keep_matches and self._weakens(old):
            changes.kept[photo_id] = old
        elif self.verdict != UNSEEN:
            changes[photo_id] = self._replacing(old)
        elif old:
            changes[photo_id] = None

    def _corrected_verdicts(
        self, group: JudgedGroup, earlier: Mapping[int, Verdict], changes: Changes
    ) -> set[str]:
        """Return the event's earlier verdicts that the reviewer is now taking back.

        That is so when the frames which were seen to bear one out are all being judged again.
        """
        judged_again = set()
        still_borne_out = set()
        for photo_id in (*group.named, *group.other_frames):
            old = earlier.get(photo_id)
            if old and old.seen:
                if photo_id in changes:
                    judged_again.add(old.verdict)
                else:
                    still_borne_out.add(old.verdict)
        return judged_again - still_borne_out

    def _judge_other_frame(
        self, photo_id: int, old: Verdict | None, corrected: set[str], changes: Changes
    ) -> None:
        if old is None:
            if self.verdict != UNSEEN:
                changes[photo_id] = replace(self._replacing(None), seen=False)
        elif self.verdict == UNSEEN:
            if self.overrule or not old.seen:
                changes[photo_id] = None
        elif self.overrule or (not old.seen and old.verdict in corrected):
            # Whoever saw the frame gave it another verdict, so this one is only its event's.
            still_seen = old.seen and old.verdict == self.verdict
            changes[photo_id] = replace(self._replacing(old), seen=still_seen)
        elif self._weakens(old):
            changes.kept[photo_id] = old
        elif not old.seen:
            new = self._replacing(old)
            labels = tuple(dict.fromkeys(old.labels + new.labels))
            changes[photo_id] = replace(new, labels=labels, seen=False)

    def _weakens(self, old: Verdict) -> bool:
        return old.verdict != NO and _STRENGTH[self.verdict] < _STRENGTH[old.verdict]

    def _replacing(self, old: Verdict | None) -> Verdict:
        old = old or Verdict(self.verdict)
        labels = old.labels if self.labels is None else self.labels
        note = old.note if self.note is None else self.note
        return Verdict(self.verdict, () if self.verdict == NO else labels, note)


def toggle_label(photo_ids: Sequence[int], label: str, earlier: Mapping[int, Verdict]) -> Changes:
    """Return the changes that put a label on photos, or take it off if all of them have it."""
    all_have_it = all(
        photo_id in earlier and label in earlier[photo_id].labels for photo_id in photo_ids
    )
    changes = Changes()
    for photo_id in photo_ids:
        old = earlier.get(photo_id, Verdict(YES))
        labels = [name for name in old.labels if name != label]
        if not all_have_it:
            labels.append(label)
        verdict = YES if old.verdict == NO else old.verdict
        changes[photo_id] = Verdict(verdict, tuple(labels), old.note)
    return changes


def counted(
    verdicts: Mapping[int, Verdict],
    events: Array,
    frames_shown: Mapping[int, Sequence[int | None]],
) -> dict[int, Verdict]:
    """Return the verdicts that count, in their order: an event's verdict counts once.

    These are the verdicts of the photos that were seen. Where no seen frame bears out its event's
    verdict, one other frame stands in for the event, and still has `seen` False.

    Args:
        verdicts: By photo id.
        events: By photo id, a number that the frames of one event share.
        frames_shown: For each action on events, the photos that were seen in it.
    """
    nothing = _STRENGTH[UNSEEN]
    strongest: dict[int, int] = {}
    for photo_id, verdict in verdicts.items():
        if verdict.seen:
            event = int(events[photo_id])
            strongest[event] = max(strongest.get(event, nothing), _STRENGTH[verdict.verdict])

    # An event may have been split since it was judged, as by a shorter gap. Its pieces need no
    # stand-ins while the frames that were shown still count for it.
    weakest_shown = {
        action: min(_strength_if_seen(verdicts, photo_id) for photo_id in photo_ids)
        for action, photo_ids in frames_shown.items()
    }
    stand_in_by_event = {}
    for photo_id, verdict in verdicts.items():
        event = int(events[photo_id])
        strength = _STRENGTH[verdict.verdict]
        borne_out = max(strongest.get(event, nothing), weakest_shown.get(verdict.action, nothing))
        if strength > borne_out:
            strongest[event] = strength
            stand_in_by_event[event] = photo_id

    stand_ins = set(stand_in_by_event.values())
    return {
        photo_id: verdict
        for photo_id, verdict in verdicts.items()
        if verdict.seen or photo_id in stand_ins
    }


def _strength_if_seen(verdicts: Mapping[int, Verdict], photo_id: int | None) -> int:
    verdict = None if photo_id is None else verdicts.get(photo_id)
    return _STRENGTH[verdict.verdict if verdict and verdict.seen else UNSEEN]
