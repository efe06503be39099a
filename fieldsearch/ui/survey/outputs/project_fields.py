"""The facts of a project that a Camtrap DP package needs."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtWidgets import QCheckBox, QWidget

from fieldsearch.base.errors import QueryError
from fieldsearch.survey import outputs
from fieldsearch.ui.common.choosers import chooser, select
from fieldsearch.ui.common.widgets import field

_ZONE_EXAMPLES = "Such as Europe/Oslo, or +01:00 for clocks with no summer time"


class ProjectFields:
    """The fields, for a form to lay out.

    Attributes:
        rows: Each field, by its label.
    """

    def __init__(self) -> None:
        self._project = outputs.Project(title="", contact="", sampling_design="")
        self.title = field("Project title")
        self.contact = field("Contact person")
        self.email = field("Email", "Optional")
        self.organization = field("Organization", "Optional")
        self.description = field("Description", "Optional")
        self.time_zone = field("Time zone of the cameras' clocks", _ZONE_EXAMPLES)
        self.time_zone.setToolTip(_ZONE_EXAMPLES)
        self.design = chooser({"": "Choose…", **outputs.SAMPLING_DESIGNS})
        self.capture = chooser(outputs.CAPTURE_METHODS)
        licences = {name: name for name in outputs.DATA_LICENCES}
        self.licence = chooser({"": "Not stated", **licences})
        self.individuals = QCheckBox("Individual animals are marked or recognised")
        self.rows: dict[str, QWidget] = {
            "Project &title": self.title,
            "&Contact person": self.contact,
            "E&mail": self.email,
            "O&rganization": self.organization,
            "&Description": self.description,
            "Time &zone": self.time_zone,
            "Sampling design": self.design,
            "Capture method": self.capture,
            "&Licence of the data": self.licence,
            "": self.individuals,
        }

    def put(self, project: outputs.Project, zones: Sequence[str]) -> None:
        """Show a project. `zones` are those in which the sites lie."""
        self._project = project
        self.title.setText(project.title)
        self.contact.setText(project.contact)
        self.email.setText(project.email)
        self.organization.setText(project.organization)
        self.description.setText(project.description)
        self.time_zone.setText(project.time_zone)
        if zones:
            self.time_zone.setPlaceholderText(f"From the sites' positions: {', '.join(zones)}")
        select(self.design, project.sampling_design)
        select(self.capture, project.capture_method)
        select(self.licence, project.data_licence)
        self.individuals.setChecked(project.individual_animals)

    def project(self) -> outputs.Project:
        """Return the project as it is typed.

        Raises:
            QueryError: A fact that is needed is missing.
        """
        project = replace(
            self._project,
            title=self.title.text().strip(),
            contact=self.contact.text().strip(),
            email=self.email.text().strip(),
            organization=self.organization.text().strip(),
            description=self.description.text().strip(),
            time_zone=self.time_zone.text().strip(),
            sampling_design=self.design.currentData(),
            capture_method=self.capture.currentData(),
            data_licence=self.licence.currentData(),
            individual_animals=self.individuals.isChecked(),
        )
        if missing := project.missing():
            names = ", ".join(name.replace("_", " ") for name in missing)
            raise QueryError(f"The package needs these facts of the project too: {names}.")
        return project
