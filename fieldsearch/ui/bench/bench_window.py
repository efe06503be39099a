"""The benchmark's window: saved runs on the left, and one of them or a new one on the right."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QComboBox,
    QFrame,
    QListWidget,
    QListWidgetItem,
    QScrollArea,
    QStackedWidget,
    QTabWidget,
    QWidget,
)

from fieldsearch import bench
from fieldsearch.base.wording import printable
from fieldsearch.bench import Comparison, Run
from fieldsearch.bench.settings import TASKS
from fieldsearch.ui.bench.queries_tab import Queries
from fieldsearch.ui.bench.run_form import BenchForm
from fieldsearch.ui.bench.scores_tab import Published, ScoresTab
from fieldsearch.ui.common.background import Latest, message_for
from fieldsearch.ui.common.job_bar import JobBar
from fieldsearch.ui.common.widgets import (
    Banner,
    Label,
    Line,
    button,
    choose_file_to_save,
    column,
    holder,
    row,
    tip,
)
from fieldsearch.ui.workspace import Workspace


class BenchWindow(QWidget):
    """Closing it only hides it, and a run goes on."""

    def __init__(self, work: Workspace) -> None:
        super().__init__(work, Qt.WindowType.Window)
        self.setWindowTitle("Benchmark – fieldsearch")
        self.resize(work.window().size())
        self._work, self._collection = work, work.collection
        self._listing, self._loading = (Latest(work.background, self._warn) for _ in range(2))
        self._saved: list[Run] = []
        self.run: Run | None = None
        self.banner, self.jobs = Banner(), JobBar(work.background)
        self.jobs.failed.connect(self.banner.warn)
        self.jobs.ended.connect(
            lambda _, finished: self.banner.hide() if finished else self._list()
        )
        self.form = BenchForm(work, self.jobs)
        self.form.finished.connect(lambda run: self._list(run.id))
        self.runs = QListWidget()
        self.runs.setWordWrap(True)
        self.runs.setSpacing(3)
        self.runs.setAccessibleName("Saved runs")
        self.runs.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.runs.currentRowChanged.connect(self._choose)
        self._pages, self._run_page, self._published = (
            QStackedWidget(),
            self._make_run_page(),
            _published_page(),
        )
        for page in (self.form, self._run_page, self._published):
            self._pages.addWidget(page)
        new = button("New run…", partial(self._turn_to, self.form), "primary")
        published = button("Published scores", partial(self._turn_to, self._published))
        side = holder(
            column(new, Label("Saved runs", "section"), (self.runs, 1), published, margin=12)
        )
        side.setFixedWidth(220)
        self.setLayout(
            column(self.banner, (row(side, (self._pages, 1), spacing=0), 1), self.jobs, spacing=0)
        )

    def present(self, task: str | None) -> None:
        """Show the form for this task, or without one the latest run."""
        if task:
            self.form.choose_task(task)
        self._turn_to(self.form if task else self._published)
        self._list(None if task else 0)
        self.show()
        self.activateWindow()

    def export(self) -> None:
        assert self.run
        kinds, name = "A row a query (*.csv);;JSON (*.json)", f"run-{self.run.id}.csv"
        if path := choose_file_to_save(self, "Export the run", name, kinds):
            save = partial(bench.export_run, self.run, path)
            self._work.background.run(
                save, lambda _: self.banner.tell(f"Saved to {path}"), self._warn
            )

    def _make_run_page(self) -> QWidget:
        self.headline, self.about = Label(role="title", wrap=False), Line("quiet")
        self.interval, self.remarks, self.comparison = Line("quiet"), Label(), Label()
        self.other = QComboBox()
        self.other.setAccessibleName("Compare with another run")
        self.other.setFixedWidth(260)
        self.other.activated.connect(self._compare)
        self.scores, self.queries, self.tabs = (
            ScoresTab(),
            Queries(self._work, self._warn),
            QTabWidget(),
        )
        self.tabs.addTab(self.scores, "Sc&ores")
        self.tabs.addTab(self.queries, "Q&ueries")
        top = row(
            self.headline,
            (self.interval, 1),
            self.other,
            button("Export…", self.export),
            spacing=12,
        )
        return holder(
            column(
                top, self.about, self.remarks, self.comparison, (self.tabs, 1), margin=12, spacing=6
            )
        )

    def _turn_to(self, page: QWidget) -> None:
        self._loading.cancel()
        self.runs.setCurrentRow(-1)
        self._pages.setCurrentWidget(page)

    def _list(self, choose: int | None = None) -> None:
        """Read the saved runs again, and turn to the one with this id. 0 is the latest."""

        def show(saved: list[Run]) -> None:
            self._saved = saved
            with QSignalBlocker(self.runs):
                self.runs.clear()
                for run in saved:
                    score = (
                        f"{run.ap_name} {run.record['ap']:.1f}" if run.finished else "unfinished"
                    )
                    item = QListWidgetItem(
                        printable(f"Run {run.id}: {score}\n{run.title}"), self.runs
                    )
                    item.setToolTip(tip(f"Started {run.record['started'].replace('T', ' ')}"))
            wanted = (n for n, run in enumerate(saved) if choose in (0, run.id))
            self.runs.setCurrentRow(next(wanted, -1))

        self._listing.request(lambda _: bench.saved_runs(self._collection), show)

    def _choose(self, number: int) -> None:
        if number < 0:
            return
        if (run := self._saved[number]).finished:
            self._load(run.id, None)
            return
        self.form.fill_in(run.settings)
        self._pages.setCurrentWidget(self.form)
        self.form.estimate.setText(
            f"Run {run.id} is not finished. Running these settings resumes it."
        )

    def _compare(self) -> None:
        assert self.run
        self._load(self.run.id, self.other.currentData())

    def _load(self, run_id: int, other_id: int | None) -> None:
        def read(_: object) -> tuple[Run, Comparison | None]:
            run = bench.load_run(self._collection, run_id)
            run.summary  # noqa: B018  # The bootstrap belongs on this thread.
            return run, bench.compare(
                run, bench.load_run(self._collection, other_id)
            ) if other_id else None

        self._loading.request(read, lambda loaded: self._show(*loaded))

    def _show(self, run: Run, comparison: Comparison | None) -> None:
        self.run, (low, high) = run, run.summary["ap_interval"]
        self.headline.setText(f"{run.ap_name} {run.summary['ap']:.1f}")
        self.interval.setText(
            f"95% interval {low:.1f} to {high:.1f}, {run.summary['queries']} queries"
        )
        photos = run.record["coverage"]["photos"]
        self.about.setText(f"Run {run.id} · {run.title} · {photos:,} photos")
        self.remarks.setText(" ".join(run.remarks))
        self.comparison.show_if_any(comparison.describe() if comparison else "")
        self.other.clear()
        self.other.addItem("Compare with…", None)
        for each in self._saved:
            if (
                each.finished
                and each.id != run.id
                and each.record["labels"] == run.record["labels"]
            ):
                self.other.addItem(printable(f"Run {each.id}: {each.method}"), each.id)
        self.other.setCurrentIndex(self.other.findData(comparison.second) if comparison else 0)
        self.other.setEnabled(self.other.count() > 1)
        self.scores.show_run(run)
        self.queries.show_run(run, comparison)
        self._pages.setCurrentWidget(self._run_page)

    def _warn(self, error: Exception) -> None:
        self.banner.warn(message_for(error))


def _published_page() -> QWidget:
    page, both = QScrollArea(widgetResizable=True), row(margin=12, spacing=24)
    page.setFrameShape(QFrame.Shape.NoFrame)
    for task in TASKS:
        both.addWidget(published := Published(), 1)
        published.show_for(task, None)
    page.setWidget(holder(both))
    return page
