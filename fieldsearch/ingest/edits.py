"""Passing verdicts and labels on to the edits of photos, once a whole folder has been read.

While files are being read, a photo whose file shows another picture only goes offline. Frames may
have been renumbered or swapped, so its picture may yet turn up under another name.
"""

from itertools import pairwise

from fieldsearch.base.jobs import Job
from fieldsearch.ingest.report import IndexReport
from fieldsearch.journal import edit_rules
from fieldsearch.media import file_types
from fieldsearch.media.metadata import Metadata
from fieldsearch.store import photos
from fieldsearch.store.database import Database
from fieldsearch.store.imports import history, settler
from fieldsearch.store.inventory import pictures, versions
from fieldsearch.store.inventory.versions import FileReplacement, Succession
from fieldsearch.store.store import Store
from fieldsearch.store.studies import subjects

# Compressing a clip again can add or drop a frame or two.
_SAME_LENGTH_SECONDS = 0.2


def decide_replacements(store: Store, report: IndexReport, job: Job) -> None:
    """Decide, for each file that shows another picture than before, whether it was edited."""
    replacements = versions.answerable_replacements(store.db)
    if replacements:
        job.begin("Comparing changed photos", len(replacements), "files")
    for replacement in replacements:
        _decide(store, replacement, report)
        job.advance()


def check_old_edits(store: Store, job: Job) -> None:
    """Check the edits that format 5 recorded, and give back the photos that it took for one."""
    db = store.db
    links = versions.unchecked_successions(db)
    if not links:
        return
    job.begin("Checking earlier edits", len(links))
    # All are judged before any is changed, as one link's verdict may rest on another link.
    wrong = []
    for link in links:
        if not edit_rules.old_link_stands(store, link):
            wrong.append(link)
        job.advance()
    right = set(links).difference(wrong)
    for link in right:
        _tell_studies(store, link.earlier_id, link.later_id)
    with db.transaction():
        for link in right:
            versions.confirm_succession(db, link.earlier_id)
        # The newest first, so that the place of a chain's last file is handed down the chain.
        for link in reversed(wrong):
            if pictures.shot(db, link.earlier_id).hidden:
                usurper_id = edit_rules.version_chain(db, link.later_id)[-1]
                versions.restore_offline(db, link.earlier_id, usurper_id)
            versions.drop_succession(db, link.earlier_id)
        edited_ids = {link.later_id for link in right}
        for link in wrong:
            _take_back_labels(db, link, edited_ids)


def join_twins(db: Database, raw_photo_id: int, photo_id: int) -> None:
    """Merge the photo that a RAW file had to itself into that of its JPEG."""
    history.copy_statements(db, raw_photo_id, photo_id)
    versions.supersede(db, raw_photo_id, photo_id)


def _take_back_labels(db: Database, link: Succession, edited_ids: set[int]) -> None:
    """Undo format 5's copying of labels, which in a renumbered burst ran from frame to frame."""
    earlier = pictures.shot(db, link.earlier_id)
    neighbours = pictures.neighbours_in_time(db, earlier, edit_rules.BURST_REACH)
    burst = sorted([link.earlier_id, *neighbours])
    copies = {(link.earlier_id, link.later_id)}
    for first, second in pairwise(burst):
        for source, target in ((first, second), (second, first), (link.earlier_id, second)):
            if source != target and target not in edited_ids:
                copies.add((source, target))
    for source, target in sorted(copies, reverse=True):
        history.drop_copied_statements(db, source, target)
    settler.settle(db, [link.later_id, *burst])


def _decide(store: Store, replacement: FileReplacement, report: IndexReport) -> None:
    db = store.db
    earlier_id = replacement.earlier_id
    later_id = replacement.later_id
    showing = versions.files_showing(db, earlier_id)
    # A RAW file follows its JPEG. Any other file keeps the earlier picture in the collection.
    has_copy = any(
        file.folder_id != replacement.folder_id or not file_types.has_raw_name(file.name)
        for file in showing
    )
    edited = _was_edited(store, replacement, has_copy=has_copy, has_raw=bool(showing))
    if edited and not has_copy:
        _tell_studies(store, earlier_id, later_id)
    with db.transaction():
        if not versions.close_replacement(db, replacement):
            return
        if edited:
            history.copy_statements(db, earlier_id, later_id)
            if not has_copy:
                versions.supersede(db, earlier_id, later_id)
                report.edited += 1
            settler.settle(db, [later_id])
        elif not showing and not pictures.shot(db, earlier_id).hidden:
            report.replaced += 1


def _was_edited(
    store: Store, replacement: FileReplacement, *, has_copy: bool, has_raw: bool
) -> bool:
    db = store.db
    earlier = pictures.shot(db, replacement.earlier_id)
    later = pictures.shot(db, replacement.later_id)
    if earlier.hidden or later.hidden:
        return False
    if not replacement.later_is_new:
        # A picture that the collection knew is a photo of its own, unless an edit was undone.
        return not has_copy and edit_rules.was_edited_into(db, later.photo_id, earlier.photo_id)
    if not _may_be_one_clip(store, replacement):
        return False
    if has_raw and not has_copy and edit_rules.are_one_shot(db, earlier, later):
        return True
    # With the earlier picture still there, only a change that can be seen speaks for an edit.
    saved_anew = not has_copy and edit_rules.was_saved_anew(db, replacement)
    return edit_rules.is_an_edit(store, earlier, later, saved_anew=saved_anew)


def _may_be_one_clip(store: Store, replacement: FileReplacement) -> bool:
    """Say whether two photos' being clips leaves room for an edit.

    Posters cannot tell a fixed camera's clips apart, and a trimmed clip may have lost its animal.
    So the length must be the same, and either the stated time too or the frame's size another.
    """
    both = photos.by_id(store, [replacement.earlier_id, replacement.later_id])
    earlier = both[replacement.earlier_id]
    later = both[replacement.later_id]
    if not (earlier.is_clip and later.is_clip):
        return earlier.kind == later.kind
    if abs((earlier.duration_s or 0) - (later.duration_s or 0)) > _SAME_LENGTH_SECONDS:
        return False
    if (earlier.width, earlier.height) != (later.width, later.height):
        return True
    stated = _stated_time(store.db, replacement.earlier_hash)
    return stated is not None and stated == _stated_time(store.db, replacement.later_hash)


def _stated_time(db: Database, file_hash: bytes | None) -> str | None:
    known = pictures.known_bytes(db, file_hash)
    if known is None or known.tags is None:
        return None
    tags = Metadata.from_text(known.tags)
    return tags.taken_at or tags.utc_time or tags.unzoned_time


def _tell_studies(store: Store, earlier_id: int, later_id: int) -> None:
    """Note an edit in `studies.db`, so that verdicts follow it into a collection made afresh."""
    if store.studies.exists:
        earlier = pictures.shot(store.db, earlier_id)
        subjects.add_edit(store.studies.db, earlier, pictures.shot(store.db, later_id))
