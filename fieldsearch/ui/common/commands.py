"""Commands: the types of the table in `menus`, and the actions that are built from it.

The table says what each command is called and which keys it has. A feature says what it does, by
binding a function to its name. A command that nothing has bound is disabled.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

Condition = Callable[[], object]


@dataclass(frozen=True)
class Command:
    """An item of a menu. In `text`, an ampersand marks the letter that Alt chooses it by."""

    name: str
    text: str
    keys: str = ""
    checkable: bool = False
    # False for an item that a feature names and shows when it has a use for it.
    visible: bool = True
    # Keys without Ctrl work only in the widgets that are given the action, so not while typing.
    bare_keys: bool = False


@dataclass(frozen=True)
class Submenu:
    """An item of a menu whose own items are asked for each time that it opens."""

    name: str
    text: str


@dataclass(frozen=True)
class Menu:
    """A menu of the menu bar. A line is drawn between its sections."""

    title: str
    sections: Sequence[Sequence[Command | Submenu]]


@dataclass(frozen=True)
class SubmenuItems:
    """What a submenu offers at this moment."""

    # Each item's text, by the key that `choose` is called with.
    texts: Mapping[str, str]
    choose: Callable[[str], object]
    # The key of the item to tick, or None if the items are not a choice of one.
    current: str | None = None


@dataclass(frozen=True)
class _Binding:
    act: Callable[[], object]
    when: Condition


def always() -> bool:
    """The condition of a command that is enabled for as long as it is bound."""
    return True


def plain_text(menu_text: str) -> str:
    """Return an item's text without the ampersand that marks its Alt key."""
    return menu_text.replace("&", "")


class Commands(Mapping[str, QAction]):
    """The actions of a window's menu bar, by name."""

    def __init__(self, window: QMainWindow, menus: Sequence[Menu]) -> None:
        self._window = window
        self._actions: dict[str, QAction] = {}
        self._submenus: dict[str, QMenu] = {}
        self._bindings: dict[str, _Binding] = {}
        for menu in menus:
            self._add_menu(menu)

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._actions)

    def __len__(self) -> int:
        return len(self._actions)

    def bind(self, name: str, act: Callable[[], object], when: Condition = always) -> None:
        """Say what a command does.

        Args:
            name: The command's name in the table.
            act: Called when the user gives the command.
            when: Says whether the command is enabled. It is asked at every `update`.

        Raises:
            KeyError: The table has no such command.
        """
        if name not in self._actions:
            raise KeyError(name)
        self._bindings[name] = _Binding(act, when)

    def bind_submenu(self, name: str, items: Callable[[], SubmenuItems]) -> None:
        """Have `items` say what a submenu offers, each time that it opens."""
        submenu = self._submenus[name]
        self.bind(name, lambda: _fill_submenu(submenu, items()))

    def unbind(self, name: str) -> None:
        """Make a command do nothing. The next `update` disables it."""
        del self._bindings[name]

    def update(self) -> None:
        """Enable the commands that are bound and whose condition holds, and disable the rest."""
        for name, action in self._actions.items():
            binding = self._bindings.get(name)
            action.setEnabled(binding is not None and bool(binding.when()))

    def _add_menu(self, menu: Menu) -> None:
        widget = self._window.menuBar().addMenu(menu.title)
        for section in menu.sections:
            if not widget.isEmpty():
                widget.addSeparator()
            for item in section:
                if isinstance(item, Submenu):
                    self._add_submenu(widget, item)
                else:
                    self._add_command(widget, item)

    def _add_submenu(self, parent: QMenu, item: Submenu) -> None:
        submenu = parent.addMenu(item.text)
        submenu.addAction("…")  # macOS does not open an empty menu.
        submenu.aboutToShow.connect(partial(self._run, item.name))
        self._submenus[item.name] = submenu
        self._actions[item.name] = submenu.menuAction()

    def _add_command(self, parent: QMenu, command: Command) -> None:
        action = QAction(command.text, self._window)
        action.setShortcut(QKeySequence(command.keys))
        action.setCheckable(command.checkable)
        action.setVisible(command.visible)
        if command.bare_keys:
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            action.setAutoRepeat(False)  # A key held down would judge photos unseen.
        action.triggered.connect(lambda: self._run(command.name))
        parent.addAction(action)
        self._actions[command.name] = action

    def _run(self, name: str) -> None:
        if binding := self._bindings.get(name):
            binding.act()


def _fill_submenu(submenu: QMenu, items: SubmenuItems) -> None:
    submenu.clear()
    group = submenu.findChild(QActionGroup) or QActionGroup(submenu)
    for key, text in items.texts.items():
        action = group.addAction(submenu.addAction(text))
        action.setCheckable(items.current is not None)
        action.setChecked(key == items.current)
        action.triggered.connect(lambda _checked=False, key=key: items.choose(key))
