"""Read a JSON file of labels. Which format it is in shows only as its records go by."""

from collections.abc import Iterator
from contextlib import closing

from fieldsearch.base.errors import InputError
from fieldsearch.base.tables.input_files import InputFile
from fieldsearch.exchange.json_records import items
from fieldsearch.exchange.labels.formats import coco, megadetector, speciesnet
from fieldsearch.exchange.labels.formats.context import ReaderContext
from fieldsearch.exchange.labels.formats.json_values import shape_errors_explained
from fieldsearch.exchange.labels.statements import Statement


def read(file: InputFile, context: ReaderContext) -> Iterator[Statement]:
    """Yield a statement for each photo, and give the result its kind and notes.

    Raises:
        InputError: The file is in none of the formats, or breaks its own.
    """
    options = context.options
    vocabulary = context.vocabulary
    result = context.result
    detected = megadetector.MegaDetectorResults()
    predicted = speciesnet.SpeciesNetResults(options.threshold)
    annotated = coco.CocoDataset()
    with closing(detected.photos), closing(predicted.photos), closing(annotated.photos):
        context.job.begin(f"Reading {file.name}", unit="records")
        for section, record in items(file, options.encoding):
            with shape_errors_explained(file, record):
                for collector in (detected, predicted, annotated):
                    if collector.take(section, record):
                        break
            context.job.advance()
        if detected.photos:
            result.kind = megadetector.KIND
            statements = detected.statements(file, options.threshold, vocabulary, result.notes)
        elif predicted.photos:
            result.kind = speciesnet.KIND
            statements = predicted.statements(vocabulary, result.notes)
        elif annotated.photos:
            result.kind = coco.KIND
            statements = annotated.statements(file, options.date_order, vocabulary, result.notes)
        else:
            raise InputError(
                f"{file} lists no images. Choose a file of COCO Camera Traps, MegaDetector or "
                "SpeciesNet."
            )
        for statement in statements:
            context.job.check()
            yield statement
