"""What a survey gives to R and to other people. See `docs/survey-tables.md`."""

from fieldsearch.survey.outputs.camtrap_dp.deployments import zones_of_sites
from fieldsearch.survey.outputs.camtrap_dp.package import export_camtrap_dp
from fieldsearch.survey.outputs.camtrap_dp.project import (
    CAPTURE_METHODS,
    DATA_LICENCES,
    SAMPLING_DESIGNS,
    Project,
    saved_project,
)
from fieldsearch.survey.outputs.detections import (
    DetectionHistory,
    detection_history,
    export_detections,
    species_found,
)
from fieldsearch.survey.outputs.independence import (
    SINCE,
    Independence,
    save_independence,
    saved_independence,
)
from fieldsearch.survey.outputs.plots import Plot, save_plots, summary_plots
from fieldsearch.survey.outputs.records import (
    IndependentRecord,
    RecordTable,
    export_records,
    independent_records,
)
from fieldsearch.survey.outputs.summary import (
    SiteRate,
    SiteSummary,
    SpeciesSummary,
    Summary,
    summarise,
)
from fieldsearch.survey.outputs.summary_files import save_summary
from fieldsearch.survey.outputs.survey_snapshot import SurveyExport, of_place_and_date

__all__ = [
    "CAPTURE_METHODS",
    "DATA_LICENCES",
    "SAMPLING_DESIGNS",
    "SINCE",
    "DetectionHistory",
    "Independence",
    "IndependentRecord",
    "Plot",
    "Project",
    "RecordTable",
    "SiteRate",
    "SiteSummary",
    "SpeciesSummary",
    "Summary",
    "SurveyExport",
    "detection_history",
    "export_camtrap_dp",
    "export_detections",
    "export_records",
    "independent_records",
    "of_place_and_date",
    "save_independence",
    "save_plots",
    "save_summary",
    "saved_independence",
    "saved_project",
    "species_found",
    "summarise",
    "summary_plots",
    "zones_of_sites",
]
