"""Drop-down lists whose items each stand for a key."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QComboBox

from fieldsearch.encoders.pack import known_specs


def chooser(texts: Mapping[Any, str]) -> QComboBox:
    """Make a drop-down list of these texts. Its `currentData()` is the chosen text's key."""
    box = QComboBox()
    for key, text in texts.items():
        box.addItem(text, key)
    return box


def select(box: QComboBox, key: object) -> None:
    """Choose the item with this key, or the first item if there is none."""
    box.setCurrentIndex(max(0, box.findData(key)))


def model_names() -> dict[str, str]:
    """Return the name of every known model, by its key."""
    return {key: spec.name for key, spec in known_specs().items()}


def model_chooser(current: str) -> QComboBox:
    """Make a drop-down list of the known models, with the key `current` chosen."""
    box = chooser(model_names())
    select(box, current)
    return box
