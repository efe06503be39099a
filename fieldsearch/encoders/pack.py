"""A model pack: a folder with a manifest, both towers and the tokenizer."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from fieldsearch import wording
from fieldsearch.encoders.catalogue import ModelSpec, load_catalogue
from fieldsearch.errors import ModelError, ModelNotInstalled
from fieldsearch.locations import home

PACK_FORMAT = 1
MANIFEST = "manifest.json"
IMAGE_GRAPH, TEXT_GRAPH = "image.onnx", "text.onnx"
TOKEN_TABLE, TOKENIZER = "tokens.npy", "tokenizer.model"


@dataclass(frozen=True)
class Pack:
    folder: Path
    spec: ModelSpec
    # Each file's size and SHA-256.
    files: dict[str, tuple[int, str]]
    # The image tower's output for a fixed test pattern, which a device must reproduce.
    known_vector: list[float]

    def write_manifest(self) -> None:
        manifest = {
            "format": PACK_FORMAT,
            "model": asdict(self.spec),
            "files": self.files,
            "known_vector": self.known_vector,
        }
        (self.folder / MANIFEST).write_text(json.dumps(manifest), "utf-8")


def pack_folder(key: str) -> Path:
    return home() / "models" / key


def is_installed(key: str) -> bool:
    return (pack_folder(key) / MANIFEST).is_file()


class DamagedPack(ModelError):
    """A pack that installing again would repair."""


def damaged(folder: Path, cause: object) -> DamagedPack:
    return DamagedPack(
        f"The model pack in {folder} is damaged: {cause}. "
        f"Install it again with: fieldsearch models install {folder.name}"
    )


def open_pack(key: str) -> Pack:
    if not is_installed(key):
        raise ModelNotInstalled(
            f"The model {key} is not installed. {how_to_get(find_spec(key))}",
        )
    folder = pack_folder(key)
    try:
        manifest = json.loads((folder / MANIFEST).read_text("utf-8"))
        if manifest["format"] > PACK_FORMAT:
            raise ModelError(
                f"The model pack in {folder} was made by a newer fieldsearch. "
                "Update fieldsearch to use it."
            )
        files = {name: (size, digest) for name, (size, digest) in manifest["files"].items()}
        pack = Pack(folder, ModelSpec.from_dict(manifest["model"]), files, manifest["known_vector"])
    except (AttributeError, KeyError, TypeError, ValueError):
        raise damaged(folder, f"{MANIFEST} cannot be read") from None
    for name, (size, _) in files.items():
        if not (folder / name).is_file() or (folder / name).stat().st_size != size:
            raise damaged(folder, f"{name} is missing or has the wrong size")
    return pack


def how_to_get(spec: ModelSpec) -> str:
    return (
        f"On a network, run: fieldsearch models install {spec.key} "
        f"(a {wording.size(spec.download_bytes)} download). Without one, install it on another "
        f"computer and copy its folder to {pack_folder(spec.key)}"
    )


def known_specs() -> dict[str, ModelSpec]:
    """The catalogue's models, and those of packs that were copied in from elsewhere."""
    specs = dict(load_catalogue().specs)
    for manifest in sorted((home() / "models").glob(f"[!.]*/{MANIFEST}")):
        if (key := manifest.parent.name) not in specs:
            try:
                specs[key] = open_pack(key).spec
            except ModelError:
                continue  # It is reported when somebody asks for it by name.
    return specs


def find_spec(key: str | None = None) -> ModelSpec:
    """The model with this key, or the default one."""
    catalogue = load_catalogue()
    key = (key or catalogue.default).strip().lower()
    if key in catalogue.specs:
        return catalogue.specs[key]
    if is_installed(key):
        return open_pack(key).spec
    raise ModelError(f"There is no model {key!r}. Choose one of: {', '.join(known_specs())}.")
