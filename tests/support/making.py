"""Photos, embeddings and data sets, written in the formats in which users bring them."""

import csv
import io
import json
import struct
import tarfile
import zlib
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
from PIL import ExifTags, Image, TiffImagePlugin

from fieldsearch.encoders.image import prepare
from fieldsearch.encoders.model import Model
from fieldsearch.media import decode
from tests.support.tiny_model import COLOURS, KEY

SPECIES = {
    "red": (
        "Animalia Chordata Aves Passeriformes Cardinalidae Cardinalis cardinalis",
        "Northern Cardinal",
    ),
    "green": ("Plantae Tracheophyta Magnoliopsida Rosales Rosaceae Malus ×domestica", "Apple"),
    "blue": ("Animalia Chordata Aves Passeriformes Corvidae Cyanocitta cristata", "Blue Jay"),
}


def photo(
    path, colour="red", *, seed=None, taken=None, position=None, orientation=None, size=(64, 48)
):
    """Mostly one colour, with a pattern that depends on the seed, or else on the file's name."""
    random = np.random.default_rng(
        zlib.crc32(path.name.encode(errors="replace")) if seed is None else seed
    )
    blocks = (random.normal(0, 25, (4, 4, 3)) + COLOURS[colour]).clip(0, 255).astype(np.uint8)
    exif = Image.Exif()
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    if position:
        north, east = position
        gps = {1: "NS"[north < 0], 2: (abs(north), 0, 0), 3: "EW"[east < 0], 4: (abs(east), 0, 0)}
        exif.get_ifd(ExifTags.IFD.GPSInfo).update(gps)
    if orientation:
        exif[ExifTags.Base.Orientation] = orientation
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(blocks).resize(size, Image.Resampling.NEAREST).save(path, exif=exif)
    return path


def photos(folder, each=4):
    return [photo(folder / f"{colour}{n}.jpg", colour) for colour in COLOURS for n in range(each)]


def table(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def encode(paths, key=KEY):
    model = Model(key)
    return model.image.encode([prepare(decode.load(p).picture, model.spec.image) for p in paths])


def embeddings(folder, paths, vectors, shards=2):
    for name in ("img_emb", "metadata"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for number, rows in enumerate(np.array_split(np.arange(len(paths)), shards)):
        np.save(folder / "img_emb" / f"img_emb_{number}.npy", np.asarray(vectors, "f2")[rows])
        metadata = pyarrow.table({"image_path": [paths[row] for row in rows]})
        pyarrow.parquet.write_table(metadata, folder / "metadata" / f"metadata_{number}.parquet")
    return folder


def tar(path, source, mode="w:gz"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, mode) as archive:
        archive.add(source, source.name)
    return path


def fullrank_tables(folder, relevant):
    """`relevant` maps each query's text to its photos' paths. Both splits get every query."""
    header = ("", "query_id", "query_text", "supercategory", "category", "iconic_group")
    labels = []
    for first, split in ((1, "test"), (101, "val")):
        numbered = list(enumerate(relevant, first))
        rows = [
            (n, n, text, ("Species", "Context")[n % 2], "Colour", "Birds") for n, text in numbered
        ]
        table(folder / f"inquire_queries_{split}.csv", header, rows)
        labels += [(n, 0, path) for n, text in numbered for path in relevant[text]]
    table(folder / "inquire_annotations.csv", ("query_id", "image_id", "image_path"), labels)
    return folder


def colour_benchmark(folder):
    """The query "blue" is labelled with one red photo too, which no model will rank highly."""
    photos(folder / "train", each=30)
    relevant = {c: [f"train/{c}{n}.jpg" for n in range(30)] for c in COLOURS}
    return fullrank_tables(folder, relevant | {"blue": [*relevant["blue"][:5], "train/red0.jpg"]})


def rerank_set(folder, form, rows, split="test"):
    """Each row is a query's id and text, a photo's file, its iNat24 path and its label."""
    records = [
        {"query": text, "relevant": int(label), "inat24_file_name": name, "query_id": number}
        | {"supercategory": "Species", "clip_score": 0.3}
        for number, text, _, name, label in rows
    ]
    if form == "parquet":
        (folder / "data").mkdir(parents=True, exist_ok=True)
        for record, (_, _, file, *_) in zip(records, rows, strict=True):
            record["image"] = {"bytes": file.read_bytes(), "path": file.name}
        for number, part in enumerate((records[: len(rows) // 2], records[len(rows) // 2 :])):
            path = folder / "data" / f"{split}-0000{number}-of-00002.parquet"
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(part), path)
        return folder
    for record, (number, _, file, *_) in zip(records, rows, strict=True):
        record["file_name"] = f"query_{number:03d}/{file.name}"
        (copy := folder / split / record["file_name"]).parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(file.read_bytes())
    table(folder / split / "metadata.csv", list(records[0]), [r.values() for r in records])
    return folder


class Inat24:
    """A small iNat24 in the real layout, whose parts can be handed out one by one."""

    def __init__(self, folder, each=4):
        self.folder, self.paths = folder, {}
        document = {"info": {}, "images": [], "categories": [], "annotations": []}
        document["licenses"] = [
            {"id": 1, "name": "Attribution-NonCommercial License", "url": "by-nc/4.0/"},
            {"id": 2, "name": "Attribution License", "url": "by/4.0/"},
        ]
        for category, (colour, (lineage, common)) in enumerate(SPECIES.items()):
            names = lineage.split()
            ranks = dict(
                zip(("kingdom", "phylum", "class", "order", "family", "genus"), names, strict=False)
            )
            document["categories"].append(
                {"id": category, "name": " ".join(names[5:]), "common_name": common} | ranks
            )
            self.paths[colour] = [
                f"train/{category:05d}_{'_'.join(names)}/u{category}-{n}.jpg" for n in range(each)
            ]
            for n, path in enumerate(self.paths[colour]):
                photo(folder / path, colour)
                number = 1000 + len(document["images"])
                document["annotations"].append(
                    {"id": n, "image_id": number, "category_id": category}
                )
                document["images"].append(
                    {
                        "id": number,
                        "file_name": path,
                        "width": 64,
                        "height": 48,
                        "license": 1 + n % 2,
                    }
                    | {"rights_holder": f"observer {n}", "location_uncertainty": (5, -80)[n % 2]}
                    | {"date": f"2023-{(n + 11) % 12 + 1:02d}-02 04:42:00+00:00" if n != 3 else ""}
                    | {"latitude": 10.5 * n or None, "longitude": (179.5, -179.5)[n % 2]}
                )
        self.document = document
        self.all_paths = [path for paths in self.paths.values() for path in paths]

    def give_metadata(self, folder, packed=False):
        folder.mkdir(parents=True, exist_ok=True)
        data = json.dumps(self.document).encode()
        if not packed:
            (folder / "train.json").write_bytes(data)
            return
        with tarfile.open(folder / "train.json.tar.gz", "w:gz") as archive:
            member = tarfile.TarInfo("train.json")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))

    def give_embeddings(self, folder, name=KEY, made_by=KEY):
        paths = self.all_paths[::-1]
        vectors = encode([self.folder / path for path in paths], made_by)
        return embeddings(folder / "embs" / name, [path[:-4] for path in paths], vectors)

    def give_photos(self, folder):
        for path in self.all_paths:
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes((self.folder / path).read_bytes())

    def archive(self, path):
        return tar(path, self.folder / "train")


def raw(path, colour="red", *, seed=0, taken=None):
    """A real DNG without a preview, which LibRaw has to develop."""
    blocks = np.random.default_rng(seed).normal(0, 25, (4, 4, 3)) + COLOURS[colour]
    pixels = blocks.clip(0, 255).repeat(16, axis=0).repeat(16, axis=1)
    mosaic = np.zeros((64, 64), np.uint16)
    for (y, x), channel in {(0, 0): 0, (0, 1): 1, (1, 0): 1, (1, 1): 2}.items():
        mosaic[y::2, x::2] = 65535 * (pixels[y::2, x::2, channel] / 255) ** 2.2
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    values = {262: 32803, 271: "Test", 272: "Trap", 33421: (2, 2), 33422: b"\0\1\1\2"}
    for tag, value in (values | {50706: b"\1\4\0\0"} | ({36867: taken} if taken else {})).items():
        tags.tagtype[tag] = 1 if isinstance(value, bytes) else 2 if isinstance(value, str) else 3
        tags[tag] = value
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(mosaic).save(buffer := io.BytesIO(), "TIFF", tiffinfo=tags)
    # Pillow insists on calling the picture greyscale.
    grey, mosaiced = (struct.pack("<HHIH", 262, 3, 1, kind) for kind in (1, 32803))
    path.write_bytes(buffer.getvalue().replace(grey, mosaiced))
    return path


def sidecar(path, taken="", keywords=()):
    items = "".join(f"<rdf:li>{word}</rdf:li>" for word in keywords)
    path.write_text(
        '<rdf:RDF xmlns:rdf="r" xmlns:dc="d" xmlns:exif="e">'
        f'<rdf:Description exif:DateTimeOriginal="{taken}"><dc:subject><rdf:Bag>{items}</rdf:Bag>'
        "</dc:subject></rdf:Description></rdf:RDF>",
        "utf-8",
    )


def retag(path, comment=b"tagged"):
    """Change a JPEG's bytes and size, and not its picture."""
    data = path.read_bytes()
    path.write_bytes(data[:2] + b"\xff\xfe" + (len(comment) + 2).to_bytes(2) + comment + data[2:])
