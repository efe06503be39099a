"""A model pack: a folder with a manifest, both towers and the tokenizer."""

import hashlib
import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.errors import ModelError, ModelNotInstalled
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import bundled, home
from fieldsearch.encoders.catalogue import load_catalogue
from fieldsearch.encoders.spec import KEY, ModelSpec

PACK_FORMAT = 1
MANIFEST = "manifest.json"
MAX_MANIFEST_BYTES = 1_000_000
IMAGE_GRAPH, TEXT_GRAPH, TOKEN_TABLE = "image.onnx", "text.onnx", "tokens.npy"
# A pack has one or the other: SentencePiece's model, or the tokenizers library's.
PIECES, TOKENIZER = "tokenizer.model", "tokenizer.json"
# In place of a tower's name: every file.
WHOLE = ""
_FILE_NAME = re.compile(r"[a-z]+\.[a-z]+")
_CHUNK_BYTES = 1 << 23


class DamagedPack(ModelError):
    """A pack that installing again would repair."""


def damaged(place: Path, cause: object) -> DamagedPack:
    remedy = "Copy it again from the computer that saved it."
    if place.parent in (pack_folder(""), bundled("packs")):
        remedy = f"Repair it under Models, or with: fieldsearch models install {place.name}"
    return DamagedPack(f"The model pack {place} is damaged: {cause}. {remedy}")


@dataclass(frozen=True)
class Pack:
    folder: Path
    spec: ModelSpec
    # Each file's size and SHA-256.
    files: dict[str, tuple[int, str]]
    # The image tower's output for a fixed test pattern, which a device must reproduce.
    known_vector: list[float]

    @classmethod
    def parse(cls, place: Path, manifest: bytes) -> "Pack":
        try:
            read = json.loads(manifest)
            if read["format"] > PACK_FORMAT:
                raise ModelError(
                    f"The model pack {place} was made by a newer fieldsearch. "
                    "Update fieldsearch to use it."
                )
            files = {name: (int(size), digest) for name, (size, digest) in read["files"].items()}
            spec, known = ModelSpec.from_dict(read["model"]), [*map(float, read["known_vector"])]
            named = all(map(_FILE_NAME.fullmatch, files)) and MANIFEST not in files
            whole = {IMAGE_GRAPH, TEXT_GRAPH, TOKEN_TABLE} < files.keys()
            if named and whole and len(known) == spec.dimension and spec.pack == spec.key:
                return cls(place, spec, files, known)
        except (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError):
            pass
        raise damaged(place, f"{MANIFEST} cannot be read")

    @property
    def size(self) -> int:
        return sum(size for size, _ in self.files.values())

    def write_manifest(self) -> None:
        manifest = {
            "format": PACK_FORMAT,
            "model": asdict(self.spec),
            "files": self.files,
            "known_vector": self.known_vector,
        }
        (self.folder / MANIFEST).write_text(json.dumps(manifest), "utf-8")

    def verify(self, job: Job, tower: str = WHOLE) -> None:
        """Read every file, or one tower's, and raise if any differs from the manifest."""
        names = [name for name in self.files if name.startswith(tower)]
        for name, found in checksums(self.folder, names, job).items():
            if found != self.files[name]:
                with suppress(OSError):
                    self._stamp_path().unlink()
                raise damaged(self.folder, f"{name} has changed")
        if tower == WHOLE:
            self.note_verified()

    def note_verified(self) -> None:
        with suppress(OSError):
            self._stamp_path().parent.mkdir(parents=True, exist_ok=True)
            self._stamp_path().write_text(self._stamp())

    def was_touched(self) -> bool:
        """Reading gigabytes at every start would be too slow, so the files' times stand in."""
        with suppress(OSError, ValueError):
            return self._stamp_path().read_text() != self._stamp()
        return True

    def _stamp_path(self) -> Path:
        return home() / "checked" / self.spec.pack

    def _stamp(self) -> str:
        return " ".join(str((self.folder / name).stat().st_mtime_ns) for name in self.files)


def checksums(folder: Path, names: list[str], job: Job) -> dict[str, tuple[int, str]]:
    sizes, found = {name: (folder / name).stat().st_size for name in names}, {}
    job.begin("Checking the model", sum(sizes.values()), "bytes")
    for name, size in sizes.items():
        digest = hashlib.sha256()
        with open(folder / name, "rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                digest.update(chunk)
                job.advance(len(chunk))
        found[name] = (size, digest.hexdigest())
    return found


def pack_folder(key: str) -> Path:
    variant = load_catalogue().specs.get(key)
    return home() / "models" / (variant.pack if variant else key)


def installed_folder(key: str) -> Path:
    """The user's own pack, or else one that came with the installer."""
    own, shipped = pack_folder(key), bundled("packs") / pack_folder(key).name
    return shipped if (shipped / MANIFEST).is_file() and not (own / MANIFEST).is_file() else own


def is_installed(key: str) -> bool:
    return bool(KEY.fullmatch(key)) and (installed_folder(key) / MANIFEST).is_file()


def read_pack(key: str) -> Pack:
    """The pack as its manifest describes it. No other file is looked at."""
    if not is_installed(key):
        raise ModelNotInstalled(f"The model {key} is not installed. {how_to_get(find_spec(key))}")
    with open((folder := installed_folder(key)) / MANIFEST, "rb") as file:
        pack = Pack.parse(folder, file.read(MAX_MANIFEST_BYTES))
    # The catalogue may have a newer text recipe, or this key may be a variant.
    specs = load_catalogue().specs
    if folder.name in specs and specs[folder.name].space_id == pack.spec.space_id:
        return replace(pack, spec=specs[key])
    if key != pack.spec.key:
        raise damaged(folder, f"it holds {pack.spec.key}, which is another model")
    return pack


def open_pack(key: str, job: Job | None = None, *, reread: str | None = None) -> Pack:
    """A pack that was touched is verified. Otherwise only the tower `reread` is, or `WHOLE`."""
    pack = read_pack(key)
    for name, (size, _) in pack.files.items():
        if not (pack.folder / name).is_file() or (pack.folder / name).stat().st_size != size:
            raise damaged(pack.folder, f"{name} is missing or has the wrong size")
    if (tower := WHOLE if pack.was_touched() else reread) is not None:
        pack.verify(job or Job(), tower)
    return pack


def how_to_get(spec: ModelSpec) -> str:
    source, size = spec.source, wording.size(spec.download_bytes)
    how = f"On a network, run: fieldsearch models install {spec.key} (a {size} download)."
    if source.needs_export:
        given = f" --weights {source.weights.name} (from {source.page})" if source.page else ""
        how = f"With the `export` extra, run: fieldsearch models export {spec.key}{given}."
    return (
        f"{how} Or install it on another computer and copy it here, with `fieldsearch models save` "
        "there and `fieldsearch models load` here."
    )


def known_specs() -> dict[str, ModelSpec]:
    """The catalogue's models, and those of packs that were exported or loaded."""
    specs = dict(load_catalogue().specs)
    for manifest in sorted((home() / "models").glob(f"[!.]*/{MANIFEST}")):
        with suppress(ModelError):  # It is reported when somebody asks for it by name.
            specs[manifest.parent.name] = read_pack(manifest.parent.name).spec
    return specs


def find_spec(key: str | None = None) -> ModelSpec:
    """The model with this key, or the default one."""
    catalogue = load_catalogue()
    key = (key or catalogue.default).strip().lower()
    if is_installed(key):
        try:
            return read_pack(key).spec
        except ModelError:
            if key not in catalogue.specs:
                raise
    if key not in catalogue.specs:
        raise ModelError(
            f"There is no model {key!r}. Load its pack, or choose one of: "
            f"{', '.join(known_specs())}."
        )
    return catalogue.specs[key]
