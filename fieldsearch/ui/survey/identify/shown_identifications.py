"""Identifications in words, read for the photos in view and handed to the grid."""

from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtCore import QObject

from fieldsearch.journal.identifications import Identification
from fieldsearch.store import photos as stored_photos
from fieldsearch.store.photos import Photo
from fieldsearch.survey.survey import Survey
from fieldsearch.ui.common.background import ignore
from fieldsearch.ui.common.widgets import joined
from fieldsearch.ui.photos.descriptions import ShownIdentification
from fieldsearch.ui.search.search_page import SearchPage
from fieldsearch.ui.survey.survey_state import SurveyState

_LENGTH_TO_THE_MINUTE = len("2024-01-31T23:59")
# So many rows on either side of those in view are read too, so that scrolling finds them ready.
_ROWS_AROUND = 100


class ShownIdentifications(QObject):
    """Keeps `grid.photos.identifications` true to the disk, for the photos that can be seen."""

    def __init__(self, state: SurveyState, page: SearchPage) -> None:
        super().__init__(page)
        self._state = state
        self._page = page
        self._shown = page.grid.photos.identifications
        # The photos whose identification has been asked for since the last change.
        self._asked: set[int] = set()
        page.answered.connect(self._read_those_in_view)
        page.grid.photos.page_arrived.connect(self._read_those_in_view)
        page.grid.verticalScrollBar().valueChanged.connect(self._read_those_in_view)
        page.viewer.shown.connect(self._read_those_in_view)
        if page.viewer.strip:
            page.viewer.strip.thumbnails.loaded.connect(self._read_those_in_view)
        state.outdated.connect(self._read_again)
        state.work.photos_changed.connect(self._read_again)

    def show_saved(self, changes: Mapping[int, Identification | None]) -> None:
        """Show identifications that have just reached the disk. Their details follow."""
        for photo_id, identification in changes.items():
            text = identification.describe() if identification else ""
            self._shown[photo_id] = ShownIdentification(text, {"Identified": text})
        self._asked -= changes.keys()
        self._page.show_verdicts()
        self._read_those_in_view()

    def _read_again(self) -> None:
        self._asked.clear()
        self._read_those_in_view()

    def _read_those_in_view(self) -> None:
        grid = self._page.grid
        visible = grid.visible_rows()
        stop = min(visible.stop + _ROWS_AROUND, grid.photos.rowCount())
        photos = grid.photos.photos_at(range(max(0, visible.start - _ROWS_AROUND), stop))
        if strip := self._page.viewer.strip:
            photos += strip.frames
        ids = {photo.id for photo in photos} - self._asked
        if ids:
            self._asked |= ids
            read = partial(_read, self._state.survey, sorted(ids), ids & self._shown.keys())
            # In order with the writes, so that an old answer never follows a newer one.
            self._state.work.background.in_order(read, self._take, ignore)

    def _take(self, found: dict[int, ShownIdentification]) -> None:
        if found:
            self._shown.update(found)
            self._page.show_verdicts()


def _read(survey: Survey, ids: Sequence[int], shown: set[int]) -> dict[int, ShownIdentification]:
    """Describe the identified among these photos, and those `shown` that no longer are."""
    identifications = survey.identifications_of(ids)
    store = survey.collection.engine.store
    imported = stored_photos.by_id(store, identifications.keys() | shown, as_imported=True)
    return {
        photo_id: _in_words(identifications.get(photo_id), photo)
        for photo_id, photo in imported.items()
    }


def _in_words(identification: Identification | None, imported: Photo) -> ShownIdentification:
    species = joined(imported.taxon, *imported.species, by=", ")
    subjects = ", ".join(imported.subjects)
    if identification is None:
        return ShownIdentification("", {"Species": species, "Subject": subjects})
    text = identification.describe()
    scope = "For the whole event" if identification.of_event else "For this photo"
    time = identification.time[:_LENGTH_TO_THE_MINUTE].replace("T", " ")
    label = species or subjects
    latin_names = [sighting.species.scientific_name for sighting in identification.sightings]
    facts = {
        "Identified": f"{text}\n{scope}, {time} by {identification.reviewer}",
        "Overrides": f"The imported label “{label}”" if label else "",
        "Species": joined(*dict.fromkeys(latin_names), by=", "),
        "Subject": "",
    }
    return ShownIdentification(text, facts)
