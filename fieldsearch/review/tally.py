"""How far a review has come, and whether matches are still common."""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate

from fieldsearch.base import wording
from fieldsearch.base.jobs import Job
from fieldsearch.review import missed_matches
from fieldsearch.review.study import Study
from fieldsearch.review.verdicts import NO, SECOND, UNSEEN, UNSURE, YES

RECENT = 50
_STILL_COMMON = 0.1


@dataclass(frozen=True)
class Tally:
    """`curve` is the matches found after each photo reviewed, the random samples left out."""

    photos: int
    reviewed: int
    yes: int
    no: int
    unsure: int
    labels: dict[str, int]
    # Verdicts that are kept and not counted: outside the filters, and on photos that are gone.
    outside: int
    absent: int
    curve: list[int]

    def describe(self) -> str:
        lines = [
            f"Reviewed {self.reviewed:,} of {wording.count(self.photos, 'photo')}: "
            f"{self.yes:,} yes, {self.no:,} no, {self.unsure:,} unsure."
        ]
        if (recent := min(RECENT, len(self.curve))) and self.reviewed < self.photos:
            matches = self.curve[-1] - [0, *self.curve][-recent - 1]
            advice = " Matches are still common, so go on." * (matches >= _STILL_COMMON * recent)
            lines.append(
                f"The last {recent} had {wording.count(matches, 'match', 'matches')}.{advice}"
            )
        return " ".join([*lines, *self.notes])

    @property
    def notes(self) -> list[str]:
        kinds = (
            (self.outside, "outside the study's filters, or forgotten"),
            (self.absent, "not indexed now"),
        )
        return [
            f"Judged and not counted, being {why}: {wording.count(count, 'photo')}."
            for count, why in kinds
            if count
        ]


def progress(study: Study, *, job: Job | None = None) -> Tally:
    scope = study.record.scope(job or Job())
    held = study.record.verdicts_within(scope)
    kinds = Counter(each.verdict for each in held.values())
    labels = Counter(
        label for each in held.values() if each.verdict == YES for label in each.labels
    )
    drawn = [
        n
        for record in study.record.samples(missed_matches.KIND)
        for each in record["strata"]
        for n in each
    ]
    sampled = set(study.record.log.photos_of(drawn))
    gone = {
        entry.subject: entry.verdict.verdict
        for entry in study.record.log.entries()
        if entry.photo_id is None and entry.stands and entry.verdict.via != SECOND
    }
    return Tally(
        photos=int(scope.sum()),
        reviewed=len(held),
        yes=kinds[YES],
        no=kinds[NO],
        unsure=kinds[UNSURE],
        labels=dict.fromkeys(study.labels, 0) | labels,
        outside=len(study.verdicts()) - len(held),
        absent=sum(verdict != UNSEEN for verdict in gone.values()),
        curve=[*accumulate(int(v.verdict == YES) for n, v in held.items() if n not in sampled)],
    )
