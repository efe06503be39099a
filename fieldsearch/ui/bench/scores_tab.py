"""A run's scores as a chart and a table, and the published scores beside them."""

from PySide6.QtWidgets import QComboBox, QFrame, QScrollArea, QWidget

from fieldsearch.bench import Run, comparability
from fieldsearch.ui.bench.chart import Bar, Chart
from fieldsearch.ui.common.table import Cell, Table
from fieldsearch.ui.common.widgets import Label, column, holder, row

METRICS = {"ndcg": "nDCG", "mrr": "MRR", "precision": "Precision", "recall": "Recall"}


def _fit(table: Table) -> None:
    rows = table.model().rowCount() * table.verticalHeader().defaultSectionSize()
    table.setFixedHeight(table.horizontalHeader().sizeHint().height() + rows + 4)


class Published(QWidget):
    """The paper's scores or the website's, never mixed. Only an official run joins them."""

    def __init__(self) -> None:
        super().__init__()
        self._task = "fullrank"
        self._run: Run | None = None
        self.source, self.remark = QComboBox(), Label(role="quiet")
        self.source.setAccessibleName("Source of the published scores")
        for key, title in comparability.SOURCES.items():
            self.source.addItem(title, key)
        self.source.currentIndexChanged.connect(self._fill)
        self._title, self.chart, self.table = (
            Label(role="section"),
            Chart(),
            Table("Published scores"),
        )
        top = row((self._title, 1), self.source)
        self.setLayout(column(top, self.remark, self.chart, self.table, None))

    def show_for(self, task: str, run: Run | None) -> None:
        self._task, self._run = task, run
        self._fill()

    def _fill(self) -> None:
        source, run = self.source.currentData(), self._run
        rows = comparability.leaderboard(self._task, source, run)
        self._title.setText(f"Published: INQUIRE-{self._task.capitalize()}, test split")
        remarks = ["For reference only: this run cannot be compared with them."] * bool(
            run and not run.official
        )
        remarks += ["The paper's figures are second-hand, from a summary."] * (source == "paper")
        self.remark.show_if_any(" ".join(remarks))
        interval = run.summary["ap_interval"] if run else None
        self.chart.plot([Bar(r.method, r.ap, r.ours, interval if r.ours else None) for r in rows])
        groups = comparability.SUPERCATEGORIES if source == "website" else ()
        self.table.fill(
            ("Method", "AP", *groups),
            [(r.method, r.ap, *map(r.by_supercategory.get, groups)) for r in rows],
            bold=[number for number, r in enumerate(rows) if r.ours],
        )
        _fit(self.table)


class ScoresTab(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self._run: Run | None = None
        self.grouping, self.chart, self.table = QComboBox(), Chart(), Table("Scores by group")
        self.grouping.setAccessibleName("Break the scores down by")
        self.grouping.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.grouping.currentIndexChanged.connect(self._fill)
        self.published = Published()
        top = row((Label("This run", "section"), 1), self.grouping)
        self._ours = holder(column(top, self.chart, self.table, None))
        self.setWidget(holder(row((self._ours, 1), (self.published, 1), margin=12, spacing=24)))

    def show_run(self, run: Run) -> None:
        self._run = run
        self.grouping.clear()
        for grouping in run.summary["breakdowns"]:
            self.grouping.addItem(f"By {grouping.replace('_', ' ')}", grouping)
        self._fill()
        self.published.show_for(run.settings.task, run)

    def _fill(self) -> None:
        if self._run is None:
            return
        summary = self._run.summary
        groups = list(summary["breakdowns"].get(self.grouping.currentData(), {}).items())
        whole = Bar("All", summary["ap"], interval=summary["ap_interval"])
        self.chart.plot([whole, *(Bar(name, totals["ap"]) for name, totals in groups)])
        rows: list[list[Cell]] = [
            [name, *(totals[figure] for figure in ("queries", "ap", *METRICS))]
            for name, totals in (("All", summary), *groups)
        ]
        self.table.fill(("", "Queries", self._run.ap_name, *METRICS.values()), rows, bold=[0])
        _fit(self.table)
