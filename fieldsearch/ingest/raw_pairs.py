"""A camera can save one shot twice, as RAW and as JPEG. The two files show one photo."""

from fieldsearch.base.times import without_offset
from fieldsearch.ingest.stages import FileContent, FileTask
from fieldsearch.media import decode, file_types
from fieldsearch.store import photos
from fieldsearch.store.database import Database
from fieldsearch.store.inventory import backlog, pictures
from fieldsearch.store.store import Store


def jpegs_by_raw(db: Database, file_ids: list[int]) -> dict[int, int]:
    """In these files' folders, pair the id of each RAW file with that of the JPEG of its name."""
    pairs = {}
    for folder_id in backlog.folders_holding(db, file_ids):
        names = backlog.photo_file_names(db, folder_id)
        raws = [file_id for file_id, name in names.items() if file_types.has_raw_name(name)]
        if not raws:
            continue
        jpegs = {
            _stem(name): file_id
            for file_id, name in names.items()
            if file_types.has_developed_name(name)
        }
        for raw_id in raws:
            if jpeg_id := jpegs.get(_stem(names[raw_id])):
                pairs[raw_id] = jpeg_id
    return pairs


def twins_photo(store: Store, task: FileTask, content: FileContent) -> int | None:
    """Return the photo of a file's twin, if their times agree or, without times, their pictures.

    A JPEG joins only a photo that has had nothing but RAW files. One that was known before keeps
    to itself, since it may have been edited or replaced.
    """
    if task.twin_file_id is None or content.picture is None:
        return None
    photo_id = pictures.photo_of_file(store.db, task.twin_file_id)
    if photo_id is None:
        return None
    if not task.is_raw_twin:
        names = pictures.file_names_of(store.db, photo_id)
        if task.earlier_id or not all(map(file_types.has_raw_name, names)):
            return None
    twins_time = pictures.shot(store.db, photo_id).camera_time
    own_time = content.tags.taken_at
    if twins_time and own_time:
        agrees = without_offset(twins_time) == without_offset(own_time)
    else:
        thumbnail = photos.thumbnail_of(store, photo_id)
        own_thumbnail = content.picture.thumbnail
        agrees = bool(thumbnail and own_thumbnail and decode.look_alike(thumbnail, own_thumbnail))
    return photo_id if agrees else None


def _stem(name: str) -> str:
    return name.rpartition(".")[0].lower()
