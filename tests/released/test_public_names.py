"""Nothing that the released manual shows may disappear. public_names.toml lists it all."""

import csv
import inspect
import tomllib
from operator import attrgetter
from pathlib import Path

import click
import pyarrow.parquet

import fieldsearch
from fieldsearch import Job, Rerank, bench, review
from fieldsearch.cli.app import program
from tests.released.archive import MODEL, ORIGINAL_PHOTOS
from tests.support import making, tiny_model

PUBLIC = tomllib.loads(Path(__file__).with_name("public_names.toml").read_text("utf-8"))


def find_in_library(name):
    return attrgetter(name)(fieldsearch)


def find_command(name):
    command = program
    if name == "fieldsearch":
        return command
    for word in name.split():
        command = command.get_command(click.Context(command), word)
        assert command is not None, f"The command `{name}` is gone."
    return command


def arguments_of(command):
    return [each for each in command.params if isinstance(each, click.Argument)]


def flags_of(command):
    flags = {}
    for parameter in command.params:
        if isinstance(parameter, click.Option):
            for spelling in parameter.opts + parameter.secondary_opts:
                flags[spelling] = parameter
    return flags


def has_key(document, dotted_key):
    for key in dotted_key.split("."):
        if isinstance(document, list) and document:
            document = document[0]
        if not isinstance(document, dict) or key not in document:
            return False
        document = document[key]
    return True


def check_call(name, released):
    """Raise if a call that the released function accepted would now fail, or mean another."""
    signature = inspect.signature(find_in_library(name))
    parameters = [each for each in signature.parameters.values() if each.name != "self"]
    signature = signature.replace(parameters=parameters)
    names = [argument.removesuffix("=") for argument in released]
    positional = names[: names.index("*")] if "*" in names else names

    signature.bind(**{each: None for each in names if each != "*"})
    signature.bind(**{each: None for each in released if each != "*" and not each.endswith("=")})
    bound = signature.bind_partial(*positional)
    if list(bound.arguments) != positional:
        raise TypeError(f"the positional arguments are now {list(bound.arguments)}")


def test_functions_take_their_released_arguments():
    broken = {}
    for name, released in PUBLIC["calls"].items():
        try:
            check_call(name, released)
        except (AttributeError, TypeError) as error:
            broken[name] = str(error)
    assert broken == {}


def test_classes_can_be_imported():
    for name in PUBLIC["library"]["classes"]:
        assert inspect.isclass(find_in_library(name)), name
    assert issubclass(fieldsearch.Hit, fieldsearch.Photo)


def test_what_the_library_returns_has_its_attributes(relinked, release):
    reports = []
    relinked.refresh(job=Job(reports.append))
    results = relinked.search("red")
    foxes = review.Study(relinked, "foxes")
    examples = {
        "collection": relinked,
        "results": results,
        "photo": relinked.photo(1),
        "hit": results[0],
        "reranked_hit": relinked.refine(results, Rerank(tiny_model.OTHER_KEY))[0],
        "status": relinked.status(),
        "job_progress": reports[0],
        "study": foxes,
        "verdict": foxes.verdicts()[3],
        "study_progress": review.progress(foxes),
        "estimate": review.estimate(review.Study(relinked, "herons")),
        "agreement": review.agreement(foxes)[0],
        "overview": review.overview(relinked, [1, 2]),
        "model_entry": fieldsearch.list_models()[0],
        "diagnosis": fieldsearch.diagnose(MODEL),
        "bench_plan": bench.plan(relinked, bench.Settings("fullrank", release.photos)),
        "bench_run": bench.load_run(relinked, 1),
    }
    missing = []
    for example, names in PUBLIC["attributes"].items():
        missing += [f"{example}.{name}" for name in names if not hasattr(examples[example], name)]
    assert missing == []


def test_models_keep_their_keys():
    listed = {entry.key for entry in fieldsearch.list_models()}
    assert set(PUBLIC["models"]["keys"]) - listed == set()


def test_commands_keep_their_flags():
    missing = []
    for name, released in PUBLIC["flags"].items():
        flags = flags_of(find_command(name))
        missing += [f"{name} {flag}" for flag in released if flag not in flags]
    assert missing == []


def test_commands_keep_their_arguments_and_require_no_more():
    for name in PUBLIC["flags"]:
        released = PUBLIC["arguments"].get(name, [])
        required = [argument for argument in released if not argument.startswith("[")]
        arguments = arguments_of(find_command(name))
        assert len(arguments) >= len(released), name
        assert not any(argument.required for argument in arguments[len(required) :]), name


def test_flags_and_arguments_keep_their_choices():
    for name, choices in PUBLIC["choices"].items():
        command = find_command(name)
        parameters = flags_of(command)
        for position, argument in enumerate(arguments_of(command), start=1):
            parameters[str(position)] = argument
        for parameter_name, words in choices.items():
            parameter = parameters[parameter_name]
            for word in words:
                # It raises click.BadParameter for a word that is no longer taken.
                parameter.type.convert(word, parameter, click.Context(command))


def test_commands_print_their_json_keys(cli, release, vlm, inat, tmp_path):
    photos = release.photos
    fox = photos / "north/burst1.jpg"
    labels = making.table(
        tmp_path / "labels.csv",
        ["file", "species"],
        [["north/burst3.jpg", "Vulpes vulpes"], ["nowhere.jpg", "Vulpes vulpes"]],
    )
    sites = making.table(
        tmp_path / "sites.csv", ["folder", "site"], [["walk", "Park"], ["nowhere", "Moor"]]
    )
    candidates = making.rerank_set(
        tmp_path / "rerank",
        "folder",
        [(1, "red", fox, "a.jpg", True), (1, "red", photos / "south/blank.jpg", "b.jpg", False)],
    )
    inat.give_metadata(tmp_path / "inat")
    printed = {"relink": cli("-c", release.collection, "relink", ORIGINAL_PHOTOS, photos, "--json")}
    cli("-c", release.collection, "study", "hand-over", "herons", tmp_path / "handed")
    answers = [[copy.name, "yes"] for copy in (tmp_path / "handed/photos").iterdir()]
    returned = making.table(tmp_path / "returned.csv", ["photo", "verdict"], answers)

    # In the order in which they are run, each with the rest of its arguments.
    commands = {
        "index": [photos],
        "refresh": [],
        "list": [],
        "search": ["red"],
        "search --rerank": [tiny_model.OTHER_KEY, "red"],
        "search --study": ["foxes"],
        "status": [],
        "counts": [],
        "check": [],
        "import labels": [labels],
        "import sites": [sites],
        "judge": ["foxes", "no", fox],
        "study undo": ["foxes"],
        "study redo": ["foxes"],
        "study list": [],
        "study show": ["herons"],
        "study sample": ["foxes"],
        "study take-back": ["herons", returned, "--reviewer", "second"],
        "study agreement": ["foxes"],
        "study export": ["foxes", "table", tmp_path / "foxes.csv"],
        "overview": ["red"],
        "models list": [],
        "models list --estimate": [],
        "doctor": [],
        "bench fullrank": [photos],
        "bench rerank": [candidates],
        "bench show": [1],
        "export embeddings": [tmp_path / "vectors"],
        "import embeddings": [tmp_path / "vectors", "--model", MODEL],
        "import inat24": [tmp_path / "inat"],
        "server test": [vlm.address],
    }
    for name, rest in commands.items():
        printed[name] = cli("-c", release.collection, *name.split(), *rest, "--json")

    missing = []
    for name, keys in PUBLIC["json"].items():
        missing += [f"{name}: {key}" for key in keys if not has_key(printed[name], key)]
    assert missing == []


def test_exports_keep_their_kinds_and_columns(relinked, tmp_path):
    foxes = review.Study(relinked, "foxes")
    for kind in PUBLIC["exports"]["kinds"]:
        review.export(foxes, kind, tmp_path / kind, scientific_name="Vulpes vulpes")
        assert (tmp_path / kind).exists()
    for kind, columns in PUBLIC["columns"].items():
        with open(tmp_path / kind, encoding="utf-8-sig", newline="") as file:
            header = next(csv.reader(file))
        assert set(columns) - set(header) == set(), kind


def test_exported_embeddings_keep_their_layout(writable, tmp_path):
    writable.export_embeddings(tmp_path / "vectors")
    assert list((tmp_path / "vectors/img_emb").glob("img_emb_*.npy"))
    [metadata] = (tmp_path / "vectors/metadata").glob("metadata_*.parquet")
    columns = pyarrow.parquet.read_schema(metadata).names
    assert set(PUBLIC["embeddings"]["columns"]) - set(columns) == set()
