"""Handing a blind sample to a colleague, taking their verdicts back, and comparing the two."""

import re
import secrets
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from fieldsearch.base import wording
from fieldsearch.base.disk import building
from fieldsearch.base.errors import InputError, QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import StrPath, absolute
from fieldsearch.base.tables import Record, read_table, write_table
from fieldsearch.media import pictures
from fieldsearch.media.decode import UnreadablePhoto
from fieldsearch.reports import pages
from fieldsearch.review.definition import folded, tidy_name, tidy_text
from fieldsearch.review.study import Study
from fieldsearch.review.verdicts import NO, SECOND, UNSEEN, UNSURE, VERDICTS, YES, Verdict
from fieldsearch.store.photos import Photo

KIND, USUAL_SIZE, TABLE = "second", 100, "verdicts.csv"
_LONGEST_SIDE = 3000
_WORDS = {
    YES: r"y|yes|true|t|1([.,]0*)?|match",
    NO: r"n|no|false|f|0([.,]0*)?",
    UNSURE: r"u|unsure|not sure|maybe|\?+",
    UNSEEN: r"unseen|n/?a|-?",
}
_ALIASES = dict.fromkeys(("file", "file_name", "image", "path"), "photo")
_ALIASES |= {"notes": "note", "comment": "note", "answer": "verdict"}


@dataclass(frozen=True)
class Disagreement:
    photo_id: int
    first: str
    second: str
    note: str
    # The study's verdict, if it was given again after theirs came.
    settled_as: str | None


@dataclass(frozen=True)
class Agreement:
    """With the study's verdicts as they stood when these came, so settling does not raise it."""

    reviewer: str
    photos: int
    agreed: int
    # None when both gave one and the same verdict throughout.
    kappa: float | None
    kappa_interval: tuple[float, float] | None
    # The study's verdict, and then theirs.
    table: dict[str, dict[str, int]]
    disagreements: list[Disagreement]

    def describe(self) -> str:
        kappa = "Cohen's kappa is undefined, as every verdict was the same"
        if self.kappa is not None and self.kappa_interval:
            low, high = self.kappa_interval
            kappa = f"Cohen's kappa is {self.kappa:.2f}"
            kappa += f" (95% interval {low:.2f} to {high:.2f})" * (low < high)
        still = sum(each.settled_as is None for each in self.disagreements)
        return (
            f"{self.reviewer} agreed on {self.agreed:,} of {wording.count(self.photos, 'photo')}. "
            f"{kappa}. Disagreements: {len(self.disagreements):,}, with {still:,} to settle."
        )


def hand_over(
    study: Study,
    folder: StrPath,
    size: int = USUAL_SIZE,
    *,
    seed: int | None = None,
    job: Job | None = None,
) -> int:
    """Write a shuffled sample of the judged photos to a new folder. Returns their number.

    They have new names and no metadata. Beside them is a page to judge them in, and a blank table.
    """
    job, seed = job or Job(), len(study.record.samples(KIND)) + 1 if seed is None else abs(seed)
    judged = sorted(study.record.verdicts_within(study.record.scope(job)))
    if size < 1 or not judged:
        raise QueryError("There is nothing to hand over. Judge some photos first.")
    # It tells this sample's names from any other's, and no spreadsheet takes it for a number.
    token, names = "s" + secrets.token_hex(3), dict[str, int]()
    job.begin("Copying the photos", min(size, len(judged)))
    with building(absolute(folder)) as scratch:
        (scratch / "photos").mkdir()
        for number in np.random.default_rng(seed).permutation(judged).tolist():
            if picture := _picture(study.collection.photo(number)):
                names[name := f"{token}-{len(names) + 1:04}"] = number
                picture.save(scratch / "photos" / f"{name}.jpg", quality=92)
                job.advance()
            if len(names) == size:
                break
        if not names:
            raise InputError("None of the judged photos can be read. Plug in their drive.")
        files = [f"{name}.jpg" for name in names]
        write_table(scratch / TABLE, ("photo", "verdict", "note"), ((n, "", "") for n in files))
        asked = (
            study.question or "; or ".join(q.text for q in study.queries if q.text) or study.name
        )
        page = pages.render("second_reviewer.html", question=asked, photos=files, token=token)
        (scratch / "Review.html").write_text(page, "utf-8")
        subjects = dict(zip(names, study.record.log.subjects_of([*names.values()]), strict=True))
        study.record.add_sample(KIND, {"seed": seed, "subjects": subjects})
    return len(names)


def take_back(study: Study, table: StrPath, *, reviewer: str | None = None) -> list[Agreement]:
    """Read a colleague's table, or their folder. None of the study's own verdicts changes."""
    path = absolute(table) / TABLE if absolute(table).is_dir() else absolute(table)
    subjects = {
        n: s for record in study.record.samples(KIND) for n, s in record["subjects"].items()
    }
    photo_of = dict(zip(subjects, study.record.log.photos_of([*subjects.values()]), strict=True))
    said: dict[int, Verdict] = {}
    records = read_table(path, ["photo", "verdict"], ["note", "reviewer"], _ALIASES)
    for record in records:
        name = re.split(r"[/\\]", folded(record.required("photo")))[-1].removesuffix(".jpg")
        if name not in subjects:
            raise record.error(
                f"“{record.text('photo')}” was not handed over from the study “{study.name}”",
                "Choose the study that it came from, or correct the name.",
            )
        photo_id, verdict = photo_of[name], _verdict_in(record)
        if not photo_id or verdict.verdict == UNSEEN:
            continue
        if said.setdefault(photo_id, verdict).verdict != verdict.verdict:
            raise record.error("the photo has another verdict too", "Keep one of the rows.")
    if not said:
        raise InputError(f"{path} has no verdict. Choose the table that your colleague saved.")
    named = next(filter(None, (record.optional("reviewer") for record in records)), None)
    who = tidy_name(reviewer or named or "Second reviewer", "reviewer")
    study.record.log.record(list(said), lambda photo_id, _: said[photo_id], who, SECOND)
    return agreement(study)


def agreement(study: Study) -> list[Agreement]:
    """One for each second reviewer."""
    theirs: dict[str, dict[int, Verdict]] = {}
    first: dict[tuple[str, int], str] = {}
    standing: dict[int, Verdict] = {}
    came: dict[tuple[str, int], int] = {}
    for entry in (each for each in study.record.log.entries() if each.stands and each.photo_id):
        said, number = entry.verdict, entry.photo_id or 0
        if said.via != SECOND:
            standing[number] = said
        elif number in standing and standing[number].verdict != UNSEEN:
            theirs.setdefault(said.reviewer, {})[number] = said
            first.setdefault((said.reviewer, number), standing[number].verdict)
            came.setdefault((said.reviewer, number), said.action)
    found = []
    for who, verdicts in theirs.items():
        pairs = {number: (first[who, number], each.verdict) for number, each in verdicts.items()}
        later = {n: standing[n].verdict for n in pairs if standing[n].action > came[who, n]}
        counts = Counter(pairs.values())
        table = [[counts[mine, other] for other in VERDICTS] for mine in VERDICTS]
        differing = [
            Disagreement(n, *pair, verdicts[n].note, later.get(n))
            for n, pair in pairs.items()
            if pair[0] != pair[1]
        ]
        named = {mine: {other: counts[mine, other] for other in VERDICTS} for mine in VERDICTS}
        found.append(
            Agreement(who, len(pairs), len(pairs) - len(differing), *kappa(table), named, differing)
        )
    return found


def kappa(table: Sequence[Sequence[int]]) -> tuple[float | None, tuple[float, float] | None]:
    """Cohen's, with a seeded bootstrap interval."""
    counts = np.array(table)
    drawn = np.random.default_rng(0).multinomial(counts.sum(), counts.ravel() / counts.sum(), 5000)
    shares = np.concatenate([counts[None], drawn.reshape(-1, *counts.shape)]) / counts.sum()
    chance = (shares.sum(axis=1) * shares.sum(axis=2)).sum(axis=1)
    if not (defined := chance < 1 - 1e-12)[0]:
        return None, None
    kappas = (np.trace(shares, axis1=1, axis2=2) - chance)[defined] / (1 - chance[defined])
    low, high = np.percentile(kappas, (2.5, 97.5)).round(6).tolist()
    return float(kappas[0]), (low, high)


def _verdict_in(record: Record) -> Verdict:
    word = unicodedata.normalize("NFKC", record.text("verdict")).casefold().rstrip(".")
    verdict = next((name for name, words in _WORDS.items() if re.fullmatch(words, word)), None)
    if verdict is None:
        raise record.error(f"the verdict is “{word[:40]}”", "Write yes, no or unsure.")
    return Verdict(verdict, note=tidy_text(record.text("note"), "note"))


def _picture(photo: Photo) -> Image.Image | None:
    """Bare pixels. Nobody should be asked to judge a thumbnail against another's original."""
    if not photo.can_be_opened:
        return None
    try:
        return pictures.picture(photo.path, _LONGEST_SIDE // 2, _LONGEST_SIDE)
    except UnreadablePhoto:
        return None
