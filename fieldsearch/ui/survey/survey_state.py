"""What the parts of the survey share: the library's `Survey`, and copies of what they show."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from fieldsearch.store.survey.species import Species
from fieldsearch.survey.survey import Survey
from fieldsearch.ui.common.background import OnError, ignore
from fieldsearch.ui.workspace import Workspace

T = TypeVar("T")


@dataclass(frozen=True)
class _SurveySnapshot:
    revision: int
    species: list[Species]


class SurveyState(QObject):
    """Writes to the survey on one thread, in order, and says when it has changed.

    Attributes:
        species: A copy of the species list, so that the window's thread reads no file.
    """

    species_changed = Signal()
    # Identifications or stations have been saved, here or by another program.
    changed = Signal()
    # Any identification that is shown may be out of date.
    outdated = Signal()

    def __init__(self, work: Workspace) -> None:
        super().__init__(work)
        self.work = work
        self.species: list[Species] = []
        self._revision: int | None = None
        self._reviewer = work.preferences.get("reviewer", "")
        self._survey = Survey(work.collection, reviewer=self._reviewer or None)
        work.status_read.connect(self._catch_up)

    @property
    def survey(self) -> Survey:
        """The survey, under the name that the user last gave as a reviewer."""
        reviewer = self.work.preferences.get("reviewer", "")
        if reviewer != self._reviewer:
            self._reviewer = reviewer
            self._survey = Survey(self.work.collection, reviewer=reviewer or None)
        return self._survey

    def with_key(self, key: str) -> Species | None:
        """Return the species that has this key, in either letter case."""
        wanted = key.casefold()
        return next((one for one in self.species if one.key and one.key.casefold() == wanted), None)

    def write(
        self, change: Callable[[Survey], T], on_saved: Callable[[T], object], on_error: OnError
    ) -> None:
        """Make a change after all earlier ones, and call `on_saved` once it is on disk."""
        survey = self.survey

        def save() -> tuple[_SurveySnapshot, T, _SurveySnapshot]:
            before = _snapshot_of(survey)
            return before, change(survey), _snapshot_of(survey)

        def saved(answer: tuple[_SurveySnapshot, T, _SurveySnapshot]) -> None:
            before, result, after = answer
            self._take_news(before)
            self._revision = after.revision
            self._take_species(after.species)
            on_saved(result)
            self.changed.emit()

        self.work.background.in_order(save, saved, on_error)

    def after_saving(self, then: Callable[[], object]) -> None:
        """Call `then` once every change so far is on disk."""
        self.work.background.in_order(lambda: None, lambda _: then(), ignore)

    def _catch_up(self) -> None:
        # The status that was just read reports a damaged database.
        survey = self.survey
        self.work.background.in_order(lambda: _snapshot_of(survey), self._take_news, ignore)

    def _take_news(self, snapshot: _SurveySnapshot) -> None:
        self._take_species(snapshot.species)
        if snapshot.revision != self._revision:
            self._revision = snapshot.revision
            self.outdated.emit()
            self.changed.emit()

    def _take_species(self, species: list[Species]) -> None:
        if species != self.species:
            self.species = species
            self.species_changed.emit()
            self.outdated.emit()


def _snapshot_of(survey: Survey) -> _SurveySnapshot:
    return _SurveySnapshot(survey.revision, list(survey.species.all()))
