"""Matching all the rows of a labels file to photos, a few thousand at a time."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fieldsearch.base import wording
from fieldsearch.base.jobs import Job
from fieldsearch.exchange.matches import cameras, paths
from fieldsearch.exchange.matches.cameras import Claim, Origin, TableOrigins, TimeFit
from fieldsearch.exchange.matches.changed_files import ChangedFiles
from fieldsearch.exchange.matches.paths import Candidate, Fit, PathTree, PhotoFolder
from fieldsearch.store.database import Database
from fieldsearch.store.imports.spelling import name_key, path_parts
from fieldsearch.store.imports.spool import Namesakes, RowMatch, Spool, SpooledRow

_NOT_FOUND = "No photo of the collection has this path."
_NOT_INDEXED = "The file is not indexed. Import again once it is."
_CHANGED = "The file shows another picture than when it was indexed. Refresh, and import again."
_MANY_PHOTOS = "More than one photo has this name. Give its folder too, or keep to one folder."
_MANY_NAMES = "Another name fits the same photo as well or better. Keep to one folder."
_MANY_ROWS = (
    "The rows of this name differ in their site, camera or time, so they are of more than one "
    "photo, and not all of those could be found. Give each row its folder."
)
_ANOTHER_CAMERA = (
    "The rows of this name are of another site, camera or time than the photo that has it. If "
    "they do mean that photo, give them its folder."
)
_NEAR_MISSES_NAMED = 3
# A name such as IMG_0001 or 06120034, which every camera gives again.
_COUNTER_NAME = re.compile(r"[a-z_]{0,8}[-_ ]?\d{1,8}")
# The folders that every card has: DCIM, and one such as 100MEDIA.
_CARD_FOLDER = re.compile(r"dcim|\d{3}\w{5}")


@dataclass(frozen=True, slots=True)
class _Decision:
    """The file that a claim means, or else the reason that it has none."""

    name: str
    claim: Claim
    fit: Fit
    candidate: Candidate | None = None
    reason: str | None = None


class _Doubt(NamedTuple):
    """Rows that fit a folder's photos by name, but not by time."""

    folder: PhotoFolder
    origin: Origin
    time_fit: TimeFit


class RowMatcher:
    """Records in a spool which photo each of its rows means, or why it has none."""

    def __init__(
        self, db: Database, spool: Spool, origins: TableOrigins, base: Path, inside: Path | None
    ) -> None:
        """Prepare to match.

        Args:
            db: The collection.
            spool: All the rows of one file.
            origins: The sites and cameras that those rows name.
            base: The folder from which a name is tried first.
            inside: The only folder whose photos may be matched. It takes the place of `base`.
        """
        self._spool = spool
        self._origins = origins
        self._base = path_parts(inside or base)
        self._keeps_to_a_folder = inside is not None
        self._folders = paths.photo_folders(db, inside)
        self._changed_files = ChangedFiles()
        # Whether the file gives one name to photos of several cameras.
        self._names_repeat = False
        self._known_origins: dict[PhotoFolder, set[Origin]] = defaultdict(set)
        self._doubtful_rows: dict[_Doubt, array[int]] = defaultdict(lambda: array("q"))

    def match(self, row_count: int, job: Job) -> None:
        """Match every row by its name, and those that fail by their second name, if any."""
        self._match_sought_rows(row_count, job)
        retried = self._spool.turn_to_other_names()
        if retried:
            self._match_sought_rows(retried, job)

    def _match_sought_rows(self, row_count: int, job: Job) -> None:
        job.begin("Looking through the collection's files", unit="files")
        self._spool.gather_files(job.advance)
        job.begin("Matching the names to photos", row_count, "names")
        for batch in self._spool.namesakes():
            matches = []
            for namesakes in batch:
                matches += self._matches(namesakes)
                job.advance(len(namesakes.rows))
            self._spool.set_matches(matches)
        self._reject_rows_of_other_cameras()

    def _matches(self, namesakes: Namesakes) -> list[RowMatch]:
        files = (file for file in namesakes.files if file.folder_id in self._folders)
        candidates = (Candidate(file, self._folders[file.folder_id]) for file in files)
        tree = PathTree(candidates, self._base)
        rows_by_name: dict[str, list[SpooledRow]] = defaultdict(list)
        for row in namesakes.rows:
            rows_by_name[row.name].append(row)
        decisions: list[_Decision] = []
        for name, rows in rows_by_name.items():
            decisions += self._decide(name, cameras.claims_of(rows), tree.fit(name))
        outdone = _outdone(decisions)
        matches = []
        for decision in decisions:
            reason = _MANY_NAMES if decision.claim in outdone else self._objection(decision)
            photo_id = decision.candidate.file.photo_id if decision.candidate else None
            for number in decision.claim.numbers:
                matches.append(RowMatch(number, None if reason else photo_id, reason))
        return matches

    def _decide(self, name: str, claims: Sequence[Claim], fit: Fit) -> Iterator[_Decision]:
        self._names_repeat |= any(claim.origin != claims[0].origin for claim in claims)
        photo_ids = {candidate.file.photo_id for candidate in fit.candidates}
        if not photo_ids:
            reason = _near_miss(fit) if fit.near_misses else _NOT_FOUND
            yield from (_Decision(name, claim, fit, reason=reason) for claim in claims)
        elif len(claims) == 1 and len(photo_ids) == 1:
            yield self._decide_alone(name, claims[0], fit)
        else:
            pairs = self._origins.pair_off(claims, fit.candidates, fit.parts)
            reason = _MANY_ROWS if len(claims) > 1 else _MANY_PHOTOS
            for claim in claims:
                if claim in pairs:
                    self._known_origins[pairs[claim].folder].add(claim.origin)
                    yield _Decision(name, claim, fit, pairs[claim])
                else:
                    yield _Decision(name, claim, fit, reason=reason)

    def _decide_alone(self, name: str, claim: Claim, fit: Fit) -> _Decision:
        """Accept a name's only claim for its only photo, unless that is another camera's."""
        candidate = fit.candidates[0]
        accepted = _Decision(name, claim, fit, candidate)
        if fit.is_beside and not self._keeps_to_a_folder:
            return accepted
        if not any(claim.origin):
            return accepted
        time_fit = cameras.time_fit(claim.taken_at, candidate)
        is_timely = time_fit == TimeFit.SAME_TIME
        if not is_timely and self._origins.is_elsewhere(claim.origin, candidate, fit.parts):
            return _Decision(name, claim, fit, reason=_ANOTHER_CAMERA)
        if is_timely or cameras.origin_points(claim.origin, candidate):
            self._known_origins[candidate.folder].add(claim.origin)
        elif time_fit < TimeFit.UNKNOWN and _may_be_any_cameras(name, fit):
            if name_key(candidate.file.site or "") in self._origins.places:
                return _Decision(name, claim, fit, reason=_ANOTHER_CAMERA)
            doubt = _Doubt(candidate.folder, claim.origin, time_fit)
            self._doubtful_rows[doubt].extend(claim.numbers)
        return accepted

    def _objection(self, decision: _Decision) -> str | None:
        if decision.candidate is None:
            return decision.reason
        if decision.candidate.file.photo_id is None:
            return _NOT_INDEXED
        return _CHANGED if self._changed_files.has_changed(decision.candidate) else None

    def _reject_rows_of_other_cameras(self) -> None:
        """A time that differs may be a correction, unless the other rows show whose photo it is."""
        for doubt, numbers in self._doubtful_rows.items():
            known = self._known_origins[doubt.folder]
            is_far_off = self._names_repeat and doubt.time_fit == TimeFit.ANOTHER_DAY
            if doubt.origin not in known and (known or is_far_off):
                self._spool.set_matches(RowMatch(row, None, _ANOTHER_CAMERA) for row in numbers)
        self._doubtful_rows.clear()


def _may_be_any_cameras(name: str, fit: Fit) -> bool:
    """Say whether a name is only a counter, with no more of a path than a card's own folders."""
    *folders, _ = fit.parts[-fit.shared :]
    is_on_any_card = all(_CARD_FOLDER.fullmatch(folder) for folder in folders)
    return is_on_any_card and bool(_COUNTER_NAME.fullmatch(paths.stem_of(name)))


def _outdone(decisions: Sequence[_Decision]) -> set[Claim]:
    """Return the claims whose name fits a file only in part, while another fits it no worse."""
    by_file = defaultdict(list)
    for decision in decisions:
        if decision.candidate:
            by_file[decision.candidate].append(decision)
    outdone = set()
    for rivals in by_file.values():
        if len(rivals) == 1:
            continue
        # Of each different path, how much fits.
        shared = {tuple(rival.fit.parts): rival.fit.shared for rival in rivals}
        best, *others = sorted(shared.values(), reverse=True)
        for rival in rivals:
            is_partial = rival.fit.shared < len(rival.fit.parts)
            if is_partial and (rival.fit.shared < best or best in others):
                outdone.add(rival.claim)
    return outdone


def _near_miss(fit: Fit) -> str:
    """Name the folders below which the end of a name is found, and the remedy."""
    if len(fit.near_misses) > _NEAR_MISSES_NAMED:
        return (
            f"No photo has this whole path, but {len(fit.near_misses):,} have its end. If it "
            "means one of them, keep to its folder (--in FOLDER)."
        )
    folders = []
    for candidate in fit.near_misses:
        path = candidate.folder.path
        steps_up = [path, *path.parents]
        folders.append(wording.printable(steps_up[min(fit.shared, len(steps_up)) - 1]))
    listed = " and ".join(dict.fromkeys(folders))
    return (
        f"No photo has this whole path, but its end is found in {listed}. If that is the same "
        f'photo, keep to that folder (--in "{folders[0]}").'
    )
