"""Which photo a file shows.

In order: the iNat24 path, a hash of the file, a digest of the picture, then its RAW or JPEG twin.
Two files with one picture are the same photo only if they agree on when it was taken, since a
camera trap can save the same black frame on many nights. A file's name never makes it a photo that
is known, and the times in names and sidecars play no part.
"""

from fieldsearch.ingest.stages import ReadFile
from fieldsearch.media import file_types
from fieldsearch.store import datasets
from fieldsearch.store.database import Database
from fieldsearch.store.inventory import named_photos, pictures


def recognise(db: Database, file: ReadFile) -> int | None:
    """Return the photo that a file shows, or None if it is new to the collection."""
    task = file.task
    if task.inat_key:
        return datasets.ids_of(db, [task.inat_key]).get(task.inat_key)
    own_id = by_content(db, file)
    if file.twin_photo_id and (own_id is None or is_lone_raw(db, file, own_id)):
        return file.twin_photo_id
    if own_id is None and file.content.picture:
        keys = datasets.keys_of_file(task.root, task.path)
        return named_photos.awaiting_picture(db, file.content.picture.digest, keys)
    return own_id


def by_content(db: Database, file: ReadFile) -> int | None:
    """Return the photo that has the file's very bytes, or else its picture and time."""
    content = file.content
    known = pictures.known_bytes(db, content.file_hash)
    if known and not _was_merged_by_mistake(db, file, known):
        return known.photo_id
    if content.picture is None:
        return None
    digest = content.picture.digest
    return pictures.photo_showing(db, digest, content.tags.taken_at, file.task.earlier_id)


def is_lone_raw(db: Database, file: ReadFile, photo_id: int) -> bool:
    """Say whether a file is a RAW twin, and this photo has been shown by no JPEG so far."""
    picture = file.content.picture
    if not file.task.is_raw_twin or picture is None:
        return False
    return pictures.shot(db, photo_id).picture == picture.digest


def corrects_picture(db: Database, file: ReadFile, photo_id: int) -> bool:
    """Say whether the photo's picture and vectors come from a misreading of this file's pixels."""
    picture = file.content.picture
    return bool(picture and picture.misread_before and pictures.is_outdated(db, photo_id))


def _was_merged_by_mistake(db: Database, file: ReadFile, known: pictures.KnownBytes) -> bool:
    """Different frames that were all misread as one grey became one photo. The first keeps it."""
    picture = file.content.picture
    if not (picture and picture.misread_before and known.outdated):
        return False
    if file_types.has_raw_name(file.task.path.name) or pictures.is_outdated(db, known.photo_id):
        return False
    return pictures.shot(db, known.photo_id).picture != picture.digest
