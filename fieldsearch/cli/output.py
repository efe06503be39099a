"""Results go to standard output. Progress, notes and questions go to standard error."""

import json
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import click

from fieldsearch.base.jobs import Job, Progress
from fieldsearch.base.wording import printable

_LOG_SECONDS = 10


def say(text: object = "") -> None:
    click.echo(printable(str(text)))


def note(text: object) -> None:
    click.echo(printable(str(text)), err=True)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=1, default=str))


def print_json_array(items: Iterable[object]) -> None:
    """One item at a time, since there may be millions."""
    separator = "["
    for item in items:
        sys.stdout.write(f"{separator}\n {json.dumps(item)}")
        separator = ","
    click.echo("[]" if separator == "[" else "\n]")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: set[int]) -> None:
    """Columns are aligned right, but for those numbered in `left`."""
    cells = [list(header), *([" ".join(str(cell).split("\n")) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (f"{c:{'<' if n in left else '>'}{widths[n]}}" for n, c in enumerate(row))
        say("  ".join(padded).rstrip())


def agrees(question: str, *, default: bool = True) -> bool:
    """False when there is nobody to ask."""
    return sys.stdin.isatty() and click.confirm(printable(question), default=default, err=True)


@contextmanager
def job() -> Iterator[Job]:
    """A job whose progress is shown. Ctrl+C stops it at its next safe point, or twice at once."""
    with ExitStack() as stack:
        display, noted = _bar(stack) if sys.stderr.isatty() else _log(), set[str | None]({None})

        def show(progress: Progress) -> None:
            if progress.device_note not in noted:  # Now, and not only after days of indexing.
                noted.add(progress.device_note)
                note(progress.device_note)
            display(progress)

        shown = Job(show)

        def interrupt(*_: object) -> None:
            if shown.cancelled:
                raise KeyboardInterrupt
            shown.cancel()

        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, interrupt))
        yield shown


def _log() -> Callable[[Progress], None]:
    due = time.monotonic() + 2

    def show(progress: Progress) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _LOG_SECONDS
            note(": ".join(filter(None, (progress.stage, progress.describe()))))

    return show


def _bar(stack: ExitStack) -> Callable[[Progress], None]:
    from rich import progress as bars
    from rich.console import Console

    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(20),
        bars.TextColumn("{task.fields[detail]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )
    stack.enter_context(display)

    def show(progress: Progress) -> None:
        stage, tasks = printable(progress.stage), display.tasks
        if tasks and (tasks[0].description, tasks[0].total) != (stage, progress.total):
            display.remove_task(tasks.pop().id)
        task = tasks[0].id if tasks else display.add_task(stage, total=progress.total, detail="")
        display.update(task, completed=progress.done, detail=progress.describe())

    return show
