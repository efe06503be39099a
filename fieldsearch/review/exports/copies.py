"""The exports that are folders of photos: the matches, and the study as a benchmark."""

import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.disk import building
from fieldsearch.base.errors import InputError, QueryError
from fieldsearch.base.tables import write_table
from fieldsearch.media import bare_copy
from fieldsearch.media.decode import UnreadablePhoto
from fieldsearch.media.isolation import isolated
from fieldsearch.review.exports.study_snapshot import COLUMNS, StudySnapshot
from fieldsearch.review.verdicts import UNSURE, YES
from fieldsearch.store.photos import Photo

# The benchmark looks for a file of this name.
PARTLY_LABELLED = "PARTLY_LABELLED.txt"
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f]')


def write_matches(findings: StudySnapshot, folder: Path) -> int:
    """With a table that credits each, and that lists those that could not be copied too."""
    with building(folder) as scratch:
        copied = list(_copy(findings, findings.matches, scratch, named=not findings.coarsen))
        rows = ([name, *findings.row(photo).values()] for photo, name in copied)
        write_table(scratch / "photos.csv", ("file", *COLUMNS), rows)
    return sum(name is not None for _, name in copied)


def write_benchmark(findings: StudySnapshot, folder: Path) -> int:
    """The judged photos, labelled for both tasks. Each label is a query of its own."""
    texts = [query.text for query in findings.study.queries if query.text]
    if not (texts := list(dict.fromkeys(texts)) or [findings.study.question])[0]:
        raise QueryError("A benchmark needs a query in words. Search within the study first.")
    queries = [(text, "") for text in texts] + [
        (f"{texts[0]}, {n}", n) for n in findings.tally.labels
    ]
    judged = sorted(n for n, said in findings.verdicts.items() if said.verdict != UNSURE)
    with building(folder) as scratch:
        (scratch / "test").mkdir()
        names = {p.id: n for p, n in _copy(findings, judged, scratch / "test", named=False) if n}
        said = {number: findings.verdicts[number] for number in names}
        matches = [
            {n for n, each in said.items() if each.verdict == YES and label in ("", *each.labels)}
            for _, label in queries
        ]
        numbered = [
            (n, q[0], m) for n, (q, m) in enumerate(zip(queries, matches, strict=True), 1) if m
        ]
        if not numbered:
            raise InputError("No match can be copied. Judge some, or plug in their drive.")
        header = ("query_id", "query_text", "partly_labelled")
        write_table(
            scratch / "inquire_queries_test.csv", header, [(n, t, True) for n, t, _ in numbered]
        )
        write_table(scratch / "inquire_queries_val.csv", header, [])
        write_table(
            scratch / "inquire_annotations.csv",
            ("query_id", "image_id", "image_path"),
            ((n, photo, f"test/{names[photo]}") for n, _, ids in numbered for photo in sorted(ids)),
        )
        write_table(
            scratch / "test" / "metadata.csv",
            ("file_name", "query_id", "query", "relevant"),
            (
                (name, n, text, int(p in ids))
                for n, text, ids in numbered
                for p, name in names.items()
            ),
        )
        statement = (
            f"This benchmark is partly labelled. It holds {len(names):,} judged photos of "
            f"{findings.tally.photos:,}, most of them chosen by {findings.model}, so its scores "
            "compare models on those photos alone.\n"
        )
        (scratch / PARTLY_LABELLED).write_text(statement, "utf-8")
    return len(names)


def _copy(
    findings: StudySnapshot, ids: Sequence[int], folder: Path, *, named: bool
) -> Iterator[tuple[Photo, str | None]]:
    """Each photo with its copy's name, which begins with its id, since cameras repeat theirs."""
    failed = []
    for photo in findings.photos(ids, "Copying the photos"):
        stem = _UNSAFE.sub("_", wording.printable(photo.path.stem))[:60]
        name = f"{photo.id}-{stem}" if named else f"photo-{photo.id}"
        name += (
            ".jpg" if findings.coarsen else _UNSAFE.sub("_", wording.printable(photo.path.suffix))
        )
        try:
            if not photo.can_be_opened:
                raise UnreadablePhoto(photo.path, "It is offline, or not on this computer.")
            _write(findings, photo, folder / name)
        except UnreadablePhoto as problem:
            failed.append(problem)
            yield photo, None
        else:
            yield photo, name
    if failed:
        findings.notes.append(
            f"Not copied: {wording.count(len(failed), 'photo')}, such as {failed[0]}"
        )


def _write(findings: StudySnapshot, photo: Photo, copy: Path) -> None:
    if findings.coarsen:
        coarse = findings.discreet(photo)
        position = None if coarse.latitude is None else (coarse.latitude, coarse.longitude)
        copy.write_bytes(isolated(bare_copy.scrubbed, photo.path, photo.taken_at, position))
        return
    try:
        source = open(photo.path, "rb")  # noqa: SIM115
    except OSError as error:
        raise UnreadablePhoto(photo.path, f"{error.strerror}.") from None
    with source, open(copy, "wb") as target:
        shutil.copyfileobj(source, target)
