"""When a picture that has taken a file's place counts as an edit of the one before.

The frames of a burst share their second and their camera, and differ by a few pixels. So a time
never makes an edit: the pictures must show the same moment, and no other frame may fit as well.
In doubt it is no edit, and verdicts stay with the picture that was judged.
"""

from fieldsearch.base.times import without_offset
from fieldsearch.media import edit_evidence
from fieldsearch.media.edit_evidence import PictureComparison
from fieldsearch.store import photos
from fieldsearch.store.database import Database
from fieldsearch.store.inventory import pictures, versions
from fieldsearch.store.inventory.pictures import Shot
from fieldsearch.store.inventory.versions import FileReplacement, Succession
from fieldsearch.store.store import Store
from fieldsearch.store.vectors import encodings

# Photos are numbered in the order of their names, so a burst's frames are this near in id. Without
# times to narrow them down, only the nearest are compared.
BURST_REACH = 20
_UNDATED_REACH = 4
# Another frame leaves no doubt only if it is this many times further from the later picture.
_CLEARLY_FURTHER = 1.1
# Frames that show the same differ in their files' sizes by less than this share.
_SAME_SIZE_SHARE = 0.05


def is_an_edit(store: Store, earlier: Shot, later: Shot, *, saved_anew: bool) -> bool:
    """Say whether one photo's picture is, beyond doubt, an edit of another's.

    Args:
        store: The collection.
        earlier: The photo that a file showed.
        later: The photo that it shows now.
        saved_anew: Whether the two files were saved in different ways. If not, and if no change
            can be seen, the later is more likely the camera's next frame.
    """
    if _contradict(earlier, later):
        return False
    comparison = _compare(store, earlier.photo_id, later.photo_id)
    if comparison is None or not comparison.shows_the_same_moment:
        return False
    is_resized = (earlier.width, earlier.height) != (later.width, later.height)
    if not (comparison.visibly_edited or is_resized or saved_anew):
        return False
    return not any(
        _fits_as_well(store, rival_id, later.photo_id, comparison)
        for rival_id in _rivals(store.db, earlier, later)
    )


def was_saved_anew(db: Database, replacement: FileReplacement) -> bool:
    """Say whether a file's compression or size changed more than from frame to frame."""
    earlier = pictures.known_bytes(db, replacement.earlier_hash)
    later = pictures.known_bytes(db, replacement.later_hash)
    if not (earlier and earlier.size and later and later.size):
        return True  # Format 5 kept neither, which leaves it to the pictures.
    is_resized = abs(later.size / earlier.size - 1) > _SAME_SIZE_SHARE
    return is_resized or earlier.compression != later.compression


def are_one_shot(db: Database, earlier: Shot, later: Shot) -> bool:
    """Say whether two photos share a time that no frame near them has."""
    is_dated = bool(earlier.camera_time and later.camera_time)
    return is_dated and not _contradict(earlier, later) and not _rivals(db, earlier, later)


def version_chain(db: Database, photo_id: int) -> list[int]:
    """Return a photo, and then each version that has superseded the one before."""
    chain = [photo_id]
    while link := versions.succession_from(db, chain[-1]):
        if link.later_id in chain:
            break
        chain.append(link.later_id)
    return chain


def was_edited_into(db: Database, photo_id: int, later_id: int) -> bool:
    """Say whether edits have led from one photo to another."""
    return photo_id in versions.earlier_versions(db, [later_id])


def old_link_stands(store: Store, link: Succession) -> bool:
    """Say whether an edit that format 5 recorded may be believed.

    That took any picture for an edit whose time was the same. Such a link stands unless there is
    a sign that the later picture is another frame.
    """
    db = store.db
    if not pictures.hashes_of(db, [link.earlier_id]):
        return True  # A RAW file has joined its JPEG, and taken its hash along.
    if encodings.first_encoded_together(db, link.earlier_id, link.later_id):
        return False
    earlier = pictures.shot(db, link.earlier_id)
    later = pictures.shot(db, link.later_id)
    was_known_before = link.later_id < link.earlier_id
    if was_known_before and not was_edited_into(db, link.later_id, link.earlier_id):
        return False
    if is_an_edit(store, earlier, later, saved_anew=True):
        return True
    # Frames of one second show one scene. A quite different picture has been heavily edited.
    shows_another_scene = _compare(store, link.earlier_id, link.later_id) is None
    return shows_another_scene and are_one_shot(db, earlier, later)


def _contradict(earlier: Shot, later: Shot) -> bool:
    """An editor may drop the tags, but it does not give a photo another time or camera."""
    if earlier.serial and later.serial and earlier.serial != later.serial:
        return True
    if earlier.camera_time and later.camera_time:
        return without_offset(earlier.camera_time) != without_offset(later.camera_time)
    return False


def _rivals(db: Database, earlier: Shot, later: Shot) -> list[int]:
    """Return the other frames that the later picture might have been made from."""
    reach = BURST_REACH if earlier.camera_time else _UNDATED_REACH
    own_versions = {
        *versions.earlier_versions(db, [earlier.photo_id, later.photo_id]),
        *version_chain(db, later.photo_id),
    }
    neighbours = pictures.neighbours_in_time(db, earlier, reach)
    return [photo_id for photo_id in neighbours if photo_id not in own_versions]


def _fits_as_well(store: Store, rival_id: int, later_id: int, own: PictureComparison) -> bool:
    comparison = _compare(store, rival_id, later_id, crops=own.cropped)
    if comparison is None or not comparison.shows_the_same_moment:
        return False
    return comparison.typical_difference <= _CLEARLY_FURTHER * own.typical_difference


def _compare(
    store: Store, earlier_id: int, later_id: int, *, crops: bool = True
) -> PictureComparison | None:
    earlier = photos.thumbnail_of(store, earlier_id)
    later = photos.thumbnail_of(store, later_id)
    return edit_evidence.compare(earlier, later, crops=crops) if earlier and later else None
