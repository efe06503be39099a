"""The programs whose tables are known by their headings, and what is particular to each."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Program:
    """A program that writes tables of labels. Headings are in lower case, without punctuation.

    Attributes:
        name: What an import of its table is called.
        signatures: A table that has all the headings of one of these is this program's.
        columns: The heading of each field or detail that would not be guessed. None leaves a
            field out.
        other_headings: Usual headings that mean something else here.
        is_detector: Its labels are a machine's unless a row says otherwise.
        has_own_counters: Its users add columns of counts and flags, often named after species.
        short_year_order: How it writes dates whose year has two digits.
    """

    name: str
    signatures: tuple[tuple[str, ...], ...] = ()
    columns: Mapping[str, str | None] = field(default_factory=dict)
    other_headings: tuple[str, ...] = ()
    is_detector: bool = False
    has_own_counters: bool = False
    short_year_order: str | None = None


ANY_TABLE = Program("table")
WILDLIFE_INSIGHTS = Program(
    "Wildlife Insights",
    signatures=(
        ("deploymentid", "witaxonid"),
        ("projectid", "deploymentid", "filename", "location"),
    ),
    columns={"site": "deploymentid", "address": "location"},
)
DEEPFAUNE = Program(
    "DeepFaune",
    signatures=(("filename", "predictionbase", "prediction"),),
    columns={"species": "prediction", "own_prediction": "predictionbase"},
    is_detector=True,
)
ADDAXAI = Program(
    "AddaxAI",
    signatures=(
        ("absolutepath", "relativepath", "label"),
        ("absolutepath", "relativepath", "ndetections"),
    ),
    columns={
        "file": "relativepath",
        "root": "absolutepath",
        "confidence": "confidence",
        "detections": "ndetections",
        "left": "bboxleft",
        "top": "bboxtop",
        "right": "bboxright",
        "bottom": "bboxbottom",
        "width": "filewidth",
        "height": "fileheight",
        "frame": "framenumber",
        "frame_rate": "framerate",
    },
    is_detector=True,
    short_year_order="dmy",
)
CARNASSIAL = Program(
    "Carnassial",
    signatures=(("file", "relativepath", "utcoffset", "classification"),),
    other_headings=("classification",),
    has_own_counters=True,
)
TIMELAPSE = Program(
    "Timelapse",
    signatures=(("file", "relativepath", "deleteflag"), ("file", "relativepath", "rootfolder")),
    has_own_counters=True,
)
_PROGRAMS = (WILDLIFE_INSIGHTS, DEEPFAUNE, ADDAXAI, CARNASSIAL, TIMELAPSE)


def program_of(headings: Collection[str]) -> Program:
    """Return the program that wrote a table with these headings, or else ANY_TABLE."""
    for program in _PROGRAMS:
        for signature in program.signatures:
            if all(heading in headings for heading in signature):
                return program
    return ANY_TABLE
