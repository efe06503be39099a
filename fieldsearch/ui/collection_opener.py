"""Which collection the main window has open: opening one, and putting the last one away."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from fieldsearch.collection import Collection, Status
from fieldsearch.encoders.pack import find_spec
from fieldsearch.ui.common.background import Background, message_for
from fieldsearch.ui.common.commands import Commands
from fieldsearch.ui.common.preferences import Preferences
from fieldsearch.ui.common.widgets import Banner, ask
from fieldsearch.ui.features import Features
from fieldsearch.ui.workspace import Workspace

AfterOpening = Callable[[Features], object]
_RECENT_PREFERENCE = "collections"
_MOST_RECENT = 10


class CollectionOpener(QObject):
    """Opens collections off the window's thread, and gives each a workspace with its features.

    Attributes:
        features: Those of the open collection, or None while there is none.
    """

    opened = Signal(Workspace)
    closed = Signal(Workspace)
    failed = Signal()

    def __init__(
        self,
        window: QWidget,
        background: Background,
        preferences: Preferences,
        commands: Commands,
        banner: Banner,
    ) -> None:
        super().__init__(window)
        self._window = window
        self._background = background
        self._preferences = preferences
        self._commands = commands
        self._banner = banner
        self.features: Features | None = None

    def recent(self) -> list[Path]:
        """Return the folders of the collections that were opened last, the latest first."""
        return [Path(name) for name in self._preferences.recent(_RECENT_PREFERENCE)]

    def open(self, folder: Path, then: AfterOpening | None = None, *, create: bool = False) -> None:
        """Open a collection in place of the present one, asking first if that stops a job.

        Args:
            folder: The collection's folder. If it cannot be opened, the banner says why, and the
                present collection stays open.
            then: Called once it is open, or at once if it is open already.
            create: Whether to make a collection if the folder has none.
        """
        if self.features and self.features.work.collection.folder == folder:
            if then:
                then(self.features)
            return

        def start() -> None:
            read = partial(_read, folder, create=create)
            self._background.run(read, partial(self._show, then), self._fail)

        task = self.features.work.jobs.task if self.features else None
        if task and not task.is_upkeep:
            detail = "What it has done is kept, and you can resume it later."
            ask(self._window, "Stop the job that is running?", detail, ("Stop it", start))
        else:
            start()

    def put_away(self) -> Workspace | None:
        """Stop the open workspace and return it. The caller must close its collection."""
        if self.features is None:
            return None
        work = self.features.work
        self.features = None
        work.stop()
        self.closed.emit(work)
        return work

    def _show(self, then: AfterOpening | None, opened: tuple[Collection, Status]) -> None:
        collection, status = opened
        if earlier := self.put_away():
            self._background.run(
                earlier.close_collection, lambda _: earlier.deleteLater(), message_for
            )
        self._banner.hide()
        work = Workspace(collection, status, self._preferences, self._commands, self._banner)
        self.features = Features(work)
        self._preferences.add_recent(_RECENT_PREFERENCE, str(collection.folder), _MOST_RECENT)
        self.opened.emit(work)
        if then:
            then(self.features)

    def _fail(self, error: Exception) -> None:
        self._banner.warn(message_for(error))
        self.failed.emit()


def _read(folder: Path, *, create: bool) -> tuple[Collection, Status]:
    collection = Collection(folder, create=create)
    try:
        find_spec(collection.model)  # It may come from a computer with other models.
        return collection, collection.status()
    except BaseException:
        collection.close()
        raise
