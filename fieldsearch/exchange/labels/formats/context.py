"""What every format's reader is given."""

from dataclasses import dataclass

from fieldsearch.base.jobs import Job
from fieldsearch.exchange.labels.import_options import ImportOptions
from fieldsearch.exchange.labels.meanings import Vocabulary
from fieldsearch.exchange.labels.statements import Statements


@dataclass(frozen=True)
class ReaderContext:
    """The parts of one import that its readers share.

    Attributes:
        options: The user's choices.
        vocabulary: Gives the labels their meanings, and counts them.
        result: Receives the kind, the notes and the deployments.
        job: Follows the rows.
    """

    options: ImportOptions
    vocabulary: Vocabulary
    result: Statements
    job: Job
