"""The map and histograms under the results. Dragging on any of them sets a filter."""

from collections.abc import Callable
from contextlib import suppress
from datetime import time
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QWidget

from fieldsearch import review
from fieldsearch.base.arrays import Array
from fieldsearch.base.errors import QueryError
from fieldsearch.filters.criteria import MONTHS
from fieldsearch.reports.histograms import Overview
from fieldsearch.review.verdicts import YES
from fieldsearch.search.photo_list import PhotoList
from fieldsearch.ui.common.background import Background, Latest, message_for
from fieldsearch.ui.common.widgets import Line, button, column, row
from fieldsearch.ui.search.histogram import Histogram
from fieldsearch.ui.search.map_view import MapView
from fieldsearch.ui.search.search_page import SearchPage

_MATCHES = 0
_SUBJECTS = {f"Best {count:,} results": count for count in (50, 200, 1000, 10_000)}
_HOURS = [f"{hour:02}:00" for hour in range(24)]


class OverviewPane(QWidget):
    def __init__(self, page: SearchPage, background: Background) -> None:
        super().__init__()
        self._page, filters = page, page.filters
        self._reading = Latest(background, lambda error: self.legend.setText(message_for(error)))
        self.subject, self.legend, self.map = QComboBox(), Line("quiet"), MapView(background)
        self.subject.setAccessibleName("Which photos to plot")
        for text, count in (_SUBJECTS | {"Confirmed matches": _MATCHES}).items():
            self.subject.addItem(text, count)
        self.subject.setCurrentIndex(1)
        self.months = Histogram("By month", [name[0] for name in MONTHS], MONTHS)
        self.hours = Histogram("By hour", [str(h) * (h % 3 == 0) for h in range(24)], _HOURS)
        zooms: dict[str, Callable[[], object]] = {
            "+": partial(self.map.zoom, 2),
            "−": partial(self.map.zoom, 0.5),
            "Fit": self.map.fit,
        }
        top = row(
            self.subject, (self.legend, 1), *(button(t, act, "link") for t, act in zooms.items())
        )
        charts = column(self.months, self.hours, spacing=4)
        self.setLayout(
            column(top, (row((self.map, 3), (charts, 2), spacing=12), 1), margin=8, spacing=4)
        )
        self._soon = QTimer(self, singleShot=True, interval=100)
        self._soon.timeout.connect(self._read)
        self.subject.currentIndexChanged.connect(self._read)
        page.answered.connect(self._soon.start)
        page.verdicts_shown.connect(self._follow_verdicts)
        self.map.box_drawn.connect(filters.keep_to_box)
        self.months.span_chosen.connect(lambda bars: filters.keep_to_months([n + 1 for n in bars]))
        self.hours.span_chosen.connect(
            lambda bars: filters.keep_to_hours(
                (time(bars[0]), time((bars[-1] + 1) % 24)) if bars else None
            )
        )

    def showEvent(self, event: QShowEvent) -> None:
        self._soon.start()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.isVisible():
            self._soon.start()

    def _follow_verdicts(self) -> None:
        if self.subject.currentData() == _MATCHES:
            self._soon.start()

    def _read(self) -> None:
        if not self.isVisible():
            return
        with suppress(QueryError):
            filters = self._page.filters.filters()
            self.map.box, self.months.in_force = (
                filters.box,
                [month - 1 for month in filters.months],
            )
            start, end = filters.hours or (None, None)
            length = ((end.hour + bool(end.minute) - start.hour) % 24 or 24) if start and end else 0
            self.hours.in_force = [(start.hour + n) % 24 for n in range(length) if start]
        collection, (what, ids) = self._page.collection, self._chosen()
        self._reading.request(
            lambda job: review.overview(collection, ids(), job=job), partial(self._show, what)
        )

    def _chosen(self) -> tuple[str, Callable[[], Array]]:
        count, results, source = (
            self.subject.currentData(),
            self._page.results,
            self._page.grid.photos.source,
        )
        if count == _MATCHES:
            said = self._page.grid.verdicts
            return "matches", partial(np.array, [n for n in said if said[n].verdict == YES])
        if results:
            return "results", lambda: results.scored_ids(count)[0]
        if isinstance(source, PhotoList):
            return "photos", lambda: source.ids
        return "photos", lambda: np.array([photo.id for photo in source[:]])

    def _show(self, what: str, overview: Overview) -> None:
        chosen, whole = overview.chosen, overview.collection
        placed = f"{len(chosen.points.latitudes):,} with a position"
        self.legend.setText(
            f"Orange: {chosen.photos:,} {what}, {placed}. Grey: all {whole.photos:,}."
        )
        self.months.plot(chosen.months, whole.months)
        self.hours.plot(chosen.hours, whole.hours)
        self.map.show_overview(overview)
