"""Every command of the main window, as one table that feeds the menus and the shortcuts."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu

from fieldsearch.review.definition import MAX_LABELS
from fieldsearch.review.verdicts import UNSEEN, VERDICTS
from fieldsearch.ui.common import dialogs
from fieldsearch.ui.manage import collection_commands
from fieldsearch.ui.studies import export_dialog, study_dialogs
from fieldsearch.ui.workspace import LABELS, REVIEWING

if TYPE_CHECKING:
    from fieldsearch.ui.window import MainWindow

# A name, its text, its keys, and what it does. One that does nothing is a submenu.
Command = tuple[str, str, str, Callable[["MainWindow"], object] | None]


def _judge(verdict: str, text: str, keys: str, *, event: bool = False) -> Command:
    name = f"event_{verdict}" if event else verdict
    return name, text, keys, lambda w: w.work.reviewer.judge(verdict, event=event)


def _label(at: int) -> Command:
    return LABELS[at], "Label", str(at + 1), lambda w: w.work.reviewer.toggle_label(at)


_MENUS: dict[str, list[Command | None]] = {
    "&File": [
        ("add", "&Add a folder of photos…", "Ctrl+I", lambda w: w.choose_folder_to_add()),
        (
            "cluster",
            "Add a folder on a &cluster…",
            "",
            lambda w: collection_commands.index_on_cluster(w.work),
        ),
        None,
        ("new", "&New collection…", "Ctrl+N", lambda w: w.choose_new_collection()),
        ("open", "&Open a collection…", "Ctrl+O", lambda w: w.choose_collection()),
        ("recent", "&Recent collections", "", None),
        None,
        ("labels", "Import &labels…", "", lambda w: collection_commands.import_labels(w.work)),
        (
            "sites",
            "Import &sites…",
            "",
            lambda w: collection_commands.import_labels(w.work, sites=True),
        ),
        ("undo_import", "&Undo an import…", "", lambda w: collection_commands.undo_import(w.work)),
        ("inat24", "Import i&Nat24…", "", lambda w: w.show_inat24_wizard()),
        (
            "embeddings",
            "Import e&mbeddings…",
            "",
            lambda w: dialogs.ask_embeddings(w, w.work.status.model, w.work.import_embeddings),
        ),
        ("export", "&Export results…", "Ctrl+E", lambda w: w.work.export()),
        (
            "vectors",
            "Export em&beddings…",
            "",
            lambda w: collection_commands.export_embeddings(w.work),
        ),
        None,
        ("quit", "&Quit", "Ctrl+Q", lambda w: w.close()),
    ],
    "&Collection": [
        ("refresh", "&Refresh", "F5", lambda w: w.work.refresh()),
        ("pause", "&Pause or resume", "Ctrl+P", lambda w: w.work.jobs.toggle_pause()),
        ("stop", "S&top", "Ctrl+.", lambda w: w.work.jobs.stop()),
        None,
        ("skipped", "&Skipped files…", "", lambda w: collection_commands.show_files(w.work)),
        ("relink", "Find a moved fo&lder…", "", lambda w: collection_commands.relink(w.work)),
        ("forget", "&Forget a folder…", "", lambda w: collection_commands.forget(w.work)),
        None,
        ("model", "Search &with", "", None),
        ("precision", "Index in pr&ecision", "", None),
        ("models", "&Models…", "Ctrl+Shift+M", lambda w: w.show_models()),
        None,
        ("backup", "&Back up…", "", lambda w: collection_commands.back_up(w.work)),
        ("check", "&Check and repair", "", lambda w: collection_commands.check(w.work)),
        ("optimise", "Check the search &indexes", "", lambda w: w.work.optimise()),
    ],
    "&Search": [
        ("find", "&Find", "Ctrl+F", lambda w: w.focus_search()),
        ("results", "&Go to the results", "Ctrl+G", lambda w: w.focus_results()),
        ("example", "By &photo…", "Ctrl+Shift+O", lambda w: w.work.page.bar.choose_examples()),
        ("all", "Show &all photos", "Ctrl+0", lambda w: w.work.page.bar.start_over()),
        ("unfilter", "&Clear the filters", "Ctrl+Shift+X", lambda w: w.work.page.filters.clear()),
        None,
        ("refine", "&Refine", "Ctrl+Shift+R", lambda w: w.work.refiner.refine()),
        ("refine_settings", "Refine &settings…", "", lambda w: w.work.refiner.choose_settings()),
        None,
        ("index", "&Index", "", None),
        ("gap", "&Pause between events…", "", lambda w: collection_commands.set_event_gap(w.work)),
        ("history", "Clear the &history", "", lambda w: w.work.page.bar.clear_history()),
    ],
    "&Photo": [
        ("view", "&View full size", "Ctrl+Return", lambda w: w.work.page.viewer.view()),
        ("similar", "Find &similar", "Ctrl+L", lambda w: w.work.page.find_similar()),
        ("event", "Show its &event", "Ctrl+Shift+E", lambda w: w.work.page.open_group("event_of")),
        (
            "alike",
            "Show its near-&duplicates",
            "Ctrl+Shift+D",
            lambda w: w.work.page.open_group("similar_to"),
        ),
        ("reveal", "Show in the file &manager", "Ctrl+R", lambda w: w.work.reveal()),
        ("copy", "&Copy the path", "Ctrl+Shift+C", lambda w: w.work.copy_path()),
    ],
    "S&tudy": [
        ("new_study", "&Start a study…", "Ctrl+Shift+N", lambda w: study_dialogs.start(w.work)),
        ("studies", "&Open a study", "", None),
        ("change_study", "Study se&ttings…", "", lambda w: study_dialogs.change(w.work)),
        ("delete_study", "&Delete the study…", "", lambda w: study_dialogs.delete(w.work)),
        None,
        *(_judge(name, f"&{name.capitalize()}", name[0].upper()) for name in VERDICTS),
        *(
            _judge(n, f"The whole event: {n}", f"Shift+{n[0].upper()}", event=True)
            for n in VERDICTS
        ),
        _judge(UNSEEN, "&Clear the verdict", "Backspace"),
        ("note", "Not&e…", "C", lambda w: study_dialogs.note(w.work)),
        *map(_label, range(MAX_LABELS)),
        ("undo", "Undo", "Ctrl+Z", lambda w: w.work.reviewer.step(back=True)),
        ("redo", "Redo", "Ctrl+Shift+Z", lambda w: w.work.reviewer.step(back=False)),
        None,
        ("hide", "&Hide or show the judged", "H", lambda w: w.work.reviewer.toggle_hiding()),
        ("learn", "&Re-rank the unseen by the verdicts", "R", lambda w: w.work.reviewer.learn()),
        ("progress", "&Progress, and what I missed…", "", lambda w: w.show_progress(0)),
        ("second", "Second re&viewer…", "", lambda w: w.show_progress(1)),
        ("export_study", "E&xport the study…", "", lambda w: export_dialog.export(w.work)),
    ],
    "&View": [
        ("filters", "&Filters", "Ctrl+1", lambda w: w.update_panes()),
        ("details", "&Details", "Ctrl+2", lambda w: w.update_panes()),
        ("overview", "&Map and histograms", "Ctrl+3", lambda w: w.update_panes()),
        None,
        ("larger", "&Larger thumbnails", "Ctrl+=", lambda w: w.resize_tiles(1)),
        ("smaller", "&Smaller thumbnails", "Ctrl+-", lambda w: w.resize_tiles(-1)),
        None,
        ("theme", "&Theme", "", None),
    ],
    "&Benchmark": [
        ("fullrank", "INQUIRE &Fullrank…", "Ctrl+B", lambda w: w.show_benchmarks("fullrank")),
        ("rerank", "INQUIRE &Rerank…", "", lambda w: w.show_benchmarks("rerank")),
        None,
        ("runs", "&Saved runs and published scores", "", lambda w: w.show_benchmarks(None)),
    ],
    "&Help": [
        (
            "keys",
            "&Keyboard shortcuts",
            "F1",
            lambda w: dialogs.show_shortcuts(w, list(w.commands.values())),
        ),
        ("doctor", "&Check this computer…", "", lambda w: w.show_doctor()),
        ("about", "&About fieldsearch", "", lambda w: w.show_about()),
    ],
}


def build(window: "MainWindow") -> tuple[dict[str, QAction], dict[str, QMenu]]:
    actions, submenus = {}, {}
    for title, commands in _MENUS.items():
        menu = window.menuBar().addMenu(title)
        for command in commands:
            if command is None:
                menu.addSeparator()
                continue
            name, text, keys, act = command
            if act is None:
                submenus[name] = menu.addMenu(text)
                actions[name] = submenus[name].menuAction()
                continue
            menu.addAction(action := QAction(text, window))
            action.setShortcut(QKeySequence(keys))
            if name in REVIEWING:
                action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
                action.setAutoRepeat(False)  # A key held down would judge photos unseen.
            action.triggered.connect(lambda _=False, act=act: act(window))
            actions[name] = action
    return actions, submenus


def offer(
    menu: QMenu, texts: Mapping[str, str], current: str | None, choose: Callable[[str], object]
) -> None:
    """Fill a submenu. With `current`, its items are a choice of one."""
    menu.clear()
    group = menu.findChild(QActionGroup) or QActionGroup(menu)
    for key, text in texts.items():
        action = group.addAction(menu.addAction(text))
        action.setCheckable(current is not None)
        action.setChecked(key == current)
        action.triggered.connect(partial(lambda key, _=False: choose(key), key))
