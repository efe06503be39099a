"""A run's queries, and for each its top 50 and the relevant photos that it missed."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter

from fieldsearch.bench import Comparison, Run, query_photos
from fieldsearch.bench.query_photos import Judged
from fieldsearch.ui.common.background import Latest
from fieldsearch.ui.common.table import Cell, Table
from fieldsearch.ui.common.widgets import Line, column, holder
from fieldsearch.ui.photos.grid import Grid
from fieldsearch.ui.photos.photo_model import PAGE, read_pages
from fieldsearch.ui.photos.viewer import Viewer
from fieldsearch.ui.workspace import Workspace

_TILE = 125


class Queries(QSplitter):
    def __init__(self, work: Workspace, on_error: Callable[[Exception], object]) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=1)
        self._collection, self._loading = work.collection, Latest(work.background, on_error)
        self._run: Run | None = None
        self.table = Table("Queries", sortable=True)
        self.table.chosen.connect(self._choose)
        self.top, self.missed = (Grid(work.collection, work.background) for _ in range(2))
        self.top_title, self.missed_title = Line("section"), Line("section")
        photos = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=1)
        for title, grid in ((self.top_title, self.top), (self.missed_title, self.missed)):
            grid.set_tile_width(_TILE)
            Viewer(grid, work.background)
            photos.addWidget(holder(column(title, (grid, 1), margin=6, spacing=4)))
        self.missed.setAccessibleName("Missed photos")
        photos.setSizes([2000, 1000])
        self.addWidget(self.table)
        self.addWidget(photos)
        self.setSizes([1200, 1000])

    def show_run(self, run: Run, comparison: Comparison | None = None) -> None:
        self._run = run
        header = [
            "Query",
            run.ap_name,
            *["Change"] * bool(comparison),
            "nDCG",
            "MRR",
            "Hits",
            "Relevant",
        ]
        rows: list[list[Cell]] = [
            [
                *(result.text, 100 * result.scores.ap),
                *([comparison.by_query[result.id]] if comparison else []),
                *(100 * result.scores.ndcg, result.scores.mrr, result.hits, result.relevant),
            ]
            for result in run.results
        ]
        self.table.fill(header, rows)
        self.table.selectRow(0)

    def _choose(self, number: int) -> None:
        run, collection = self._run, self._collection
        assert run
        result = run.results[number]

        def read(_: object) -> list[list[Judged]]:
            return [
                query_photos.photos_of(collection, run, each)
                for each in (result.top, result.missed)
            ]

        def show(lists: list[list[Judged]]) -> None:
            self.top_title.setText(
                f"Top {len(lists[0])}, with {result.hits} relevant: {result.text}"
            )
            self.missed_title.setText(f"Relevant photos that it missed: {len(lists[1]):,}")
            for grid, photos in zip((self.top, self.missed), lists, strict=True):
                grid.photos.show(photos, read_pages(photos, range(PAGE)))

        self._loading.request(read, show)
