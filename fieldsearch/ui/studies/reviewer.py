"""Giving verdicts. Each is written by one thread, in order, and shown only once it is on disk."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from fieldsearch import review
from fieldsearch.base import wording
from fieldsearch.filters.criteria import Filters
from fieldsearch.review import Study, photo_lookup
from fieldsearch.review.study import ALL, usual_reviewer
from fieldsearch.review.verdicts import UNSEEN, Changes, Verdict
from fieldsearch.search.query import Query
from fieldsearch.store.photos import Photo
from fieldsearch.ui.common.background import Background, message_for
from fieldsearch.ui.common.preferences import Preferences
from fieldsearch.ui.common.widgets import Banner, ask
from fieldsearch.ui.search.search_page import SearchPage
from fieldsearch.ui.search.search_request import Lens

_ASK_ABOVE, _SEARCH_AGAIN_ABOVE = 100, 500
Act = Callable[..., Changes]


class Reviewer(QObject):
    """`name`, `labels` and `names` are copies, so that the window's thread reads no file."""

    changed = Signal()
    study_wanted = Signal()

    def __init__(
        self, page: SearchPage, background: Background, preferences: Preferences, banner: Banner
    ) -> None:
        super().__init__(page)
        self._page, self._grid, self._banner = page, page.grid, banner
        self._background, self._preferences = background, preferences
        self.name, self.labels, self.names = "", tuple[str, ...](), list[str]()
        self._key = f"study in {page.collection.folder}"
        self.open(preferences.get(self._key, ""), must_exist=False)

    @property
    def study(self) -> Study | None:
        return self._page.lens.study

    @property
    def reviewer(self) -> str:
        return self._preferences.get("reviewer", "") or usual_reviewer()

    def open(self, name: str, *, must_exist: bool = True, resume: bool = True) -> None:
        """An empty name closes the study. With `resume`, its query and filters are put in force."""
        collection, reviewer = self._page.collection, self.reviewer

        def read() -> Any:
            names = review.studies(collection)
            if not name or not (must_exist or name in names):
                return names, None, (), {}, None
            study = Study(collection, name, reviewer=reviewer)
            return (
                names,
                study,
                (study.name, study.labels),
                study.verdicts(),
                (study.queries, study.filters),
            )

        def show(found: tuple[list[str], Study | None, Any, dict[int, Verdict], Any]) -> None:
            self.names, study, about, self._grid.verdicts, asked = found
            self.name, self.labels = about or ("", ())
            self._preferences.set(self._key, self.name)
            before = self._page.lens
            self._page.lens = replace(before, study=study) if study and not resume else Lens(study)
            if study and resume:
                self._resume(*asked)
            elif resume and before != Lens(before.study):
                self._page.run()
            self._page.show_verdicts()
            self.changed.emit()

        self.in_order(read, show)

    def catch_up(self) -> None:
        """Another program may have judged photos too."""

        def show(verdicts: dict[int, Verdict] | None) -> None:
            if verdicts is not None and study is self.study:
                self._grid.verdicts = verdicts
                self._page.show_verdicts()
                self.changed.emit()

        if study := self.study:
            self._background.in_order(study.record.log.news, show, lambda _: None)

    def judge(self, verdict: str, *, event: bool = False) -> None:
        self._act(
            lambda study: partial(study.judge, verdict=verdict, event=event),
            moves_on=verdict != UNSEEN,
        )

    def toggle_label(self, number: int) -> None:
        if number < len(self.labels):
            label = self.labels[number]
            self._act(lambda study: partial(study.toggle_label, label=label), moves_on=False)

    def note(self, photo: Photo, text: str) -> None:
        if (study := self.study) and (said := self._grid.verdicts.get(photo.id)):
            self.in_order(
                partial(study.judge, photo, said.verdict, note=text), partial(self._saved, study)
            )

    def step(self, *, back: bool) -> None:
        def show(changes: Changes) -> None:
            if not changes:
                self._banner.tell(
                    f"You have nothing to {'undo' if back else 'redo'} in this study."
                )
            elif study and study is self.study:
                self._saved(study, changes)
                self._grid.photos.put_back(changes)
                if not self._grid.go_to_any(changes):
                    count = wording.count(len(changes), "verdict")
                    again = ("Search again", self._page.run)
                    self._banner.tell(
                        f"{'Undid' if back else 'Redid'} {count}, not in this list.", again
                    )

        if study := self.study:
            self.in_order(study.undo if back else study.redo, show)

    def set_show(self, show: str) -> None:
        self._look(show=show, fixed=None)

    def toggle_hiding(self) -> None:
        self.set_show(ALL if self._page.lens.show == UNSEEN else UNSEEN)

    def learn(self) -> None:
        self._look(show=UNSEEN, learn=True, fixed=None)

    def show_list(self, title: str, photos: Sequence[Photo]) -> None:
        self._look(fixed=(title, photos))

    def in_order(self, work: Callable[[], Any], then: Callable[[Any], object]) -> None:
        """After every verdict given so far is saved."""
        self._background.in_order(work, then, lambda error: self._banner.warn(message_for(error)))

    def _look(self, **changes: Any) -> None:
        def show(_: object) -> None:
            self._page.lens = replace(self._page.lens, **changes)
            self._page.run(start_reviewing=True)
            self.changed.emit()

        if self.study:
            self.in_order(lambda: None, show)

    def _resume(self, queries: list[Query], filters: Filters) -> None:
        self._page.filters.put(filters)
        if queries:
            self._page.bar.put(queries[0])

    def _act(self, choose: Callable[[Study], Act], *, moves_on: bool) -> None:
        page, grid, study = self._page, self._grid, self.study
        if study is None:
            self.study_wanted.emit()
            return
        peeked = page.viewer.peeked
        count, read = (1, [peeked.id].copy) if peeked else grid.chosen()
        act, among, row = choose(study), page.results, grid.currentIndex().row()
        source = grid.photos.source

        def write() -> Changes:
            photo_lookup.require_few_enough(count)
            return act(read(), among=among)

        def fail(error: Exception) -> None:
            if grid.photos.source is source:
                grid.go_to(row)
            self._banner.warn(message := f"The verdict was not saved. {message_for(error)}")
            page.viewer.problem.warn(message)

        def start() -> None:
            self._background.in_order(
                write, partial(self._saved, study, moved_on=moves_on and not peeked), fail
            )
            if moves_on and not peeked:
                grid.go_past_chosen()

        if count > _ASK_ABOVE:
            detail = (
                "Those that you have not looked at will count as reviewed too. It can be undone."
            )
            ask(page, f"Judge {count:,} photos at once?", detail, ("Judge them", start), safe=False)
        elif count:
            start()

    def _saved(self, study: Study, changes: Changes, *, moved_on: bool = False) -> None:
        if study is not self.study:
            return
        grid, lens = self._grid, self._page.lens
        for number, verdict in changes.items():
            grid.verdicts.pop(number, None)
            grid.verdicts |= {number: verdict} if verdict else {}
        if moved_on:
            grid.go_past(changes)
            if lens.show == UNSEEN and not lens.fixed:
                self._hide(changes)
        self._page.show_verdicts()
        self.changed.emit()

    def _hide(self, changes: Changes) -> None:
        if len(changes) > _SEARCH_AGAIN_ABOVE:
            self._page.run(start_reviewing=True)
        else:
            self._grid.photos.take_out(changes)
