"""Choosing how a study is exported."""

from typing import Any

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QSpinBox,
    QWidget,
)

from fieldsearch.review.exports import KINDS
from fieldsearch.ui.common.dialogs import ask_for
from fieldsearch.ui.common.helper_jobs import export_study, on_collection
from fieldsearch.ui.common.job_bar import Task
from fieldsearch.ui.common.widgets import choose_file_to_save, field
from fieldsearch.ui.workspace import Workspace


def export(work: Workspace) -> None:
    kind, coarsen = QComboBox(), QCheckBox("&Hide exact places, for a sensitive species")
    for key, each in KINDS.items():
        kind.addItem(each.title, key)
    grid = QDoubleSpinBox(
        decimals=3, minimum=0.001, maximum=10, value=0.1, singleStep=0.1, suffix="°"
    )
    grid.setToolTip("0.1° is about 11 km. Sites and files lose their names too.")
    unseen = QSpinBox(minimum=-1, maximum=10**8, value=-1, singleStep=100)
    unseen.setSpecialValueText("All")
    species = field("Scientific name", "Empty for each photo's own species")
    fields: dict[str, QWidget] = {"&Export": kind, "Best &unseen photos": unseen}
    fields |= {"&Scientific name": species, "": coarsen, "&Grid": grid}

    def save() -> None:
        key, name = kind.currentData(), work.reviewer.name
        suffix, stem = (
            KINDS[key].suffix,
            "".join(c if c.isalnum() else " " for c in name)[:60].strip(),
        )
        title = "Export the study" if suffix else "Name the new folder"
        if path := choose_file_to_save(
            work, title, f"{stem} {key}{suffix}", f"*{suffix}" * bool(suffix)
        ):
            choices: dict[str, Any] = {"coarsen": grid.value() if coarsen.isChecked() else None}
            choices |= {"unseen": None if unseen.value() < 0 else unseen.value()}
            choices["scientific_name"] = species.text()
            job = on_collection(work.collection.folder, export_study, name, key, path, **choices)
            task = Task("Exporting", job, lambda done: work.banner.tell(done.describe()))
            work.reviewer.in_order(lambda: task, work.errands.add)

    intro = "Every export tells the photos that were rejected from those never seen."
    form = ask_for(work, "Export the study", intro, fields, "Export…", save)

    def update() -> None:
        form.setRowVisible(unseen, kind.currentData() == "table")
        form.setRowVisible(species, kind.currentData() == "darwin-core")
        grid.setEnabled(coarsen.isChecked())

    kind.currentIndexChanged.connect(update)
    coarsen.toggled.connect(update)
    update()
