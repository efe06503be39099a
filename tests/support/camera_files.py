"""Files with the tags that cameras and photo managers write, built around drawings."""

import io
import struct

import numpy as np
from PIL import ExifTags, Image

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "other": "http://example.org/other/",
}


def scene(height=48, width=64):
    """Smooth hills, from 0 to 1."""
    rows, columns = np.mgrid[:height, :width]
    hills = np.sin(columns / 7) * np.cos(rows / 5)
    return (hills - hills.min()) / np.ptp(hills)


def encoded(kind="JPEG", size=(64, 48), **options):
    noise = np.random.default_rng(0).integers(0, 256, (size[1], size[0], 3), np.uint8)
    Image.fromarray(noise).save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def exif(main=None, gps=None, **photo):
    """`main` and `photo` are by the tags' names, and `gps` by their numbers."""
    tags = Image.Exif()
    tags.update({ExifTags.Base[name]: value for name, value in (main or {}).items()})
    if photo:
        named = {ExifTags.Base[name]: value for name, value in photo.items()}
        tags.get_ifd(ExifTags.IFD.Exif).update(named)
    if gps:
        tags.get_ifd(ExifTags.IFD.GPSInfo).update(gps)
    return tags.tobytes()


def with_segment(jpeg, marker, content):
    return jpeg[:2] + bytes([0xFF, marker]) + (len(content) + 2).to_bytes(2) + content + jpeg[2:]


def with_iptc(jpeg, data_sets):
    """Each data set is a record's number, its own number and its bytes."""
    block = b"".join(
        struct.pack(">3BH", 0x1C, record, number, len(value)) + value
        for record, number, value in data_sets
    )
    resource = b"8BIM\4\4\0\0" + len(block).to_bytes(4) + block + bytes(len(block) % 2)
    return with_segment(jpeg, 0xED, b"Photoshop 3.0\0" + resource)


def xmp(properties="", **values):
    """`values` are simple properties, such as exif_GPSLatitude."""
    for name, value in values.items():
        tag = name.replace("_", ":")
        properties += f"<{tag}>{value}</{tag}>"
    declared = " ".join(f'xmlns:{prefix}="{address}"' for prefix, address in _NAMESPACES.items())
    return (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF {declared}><rdf:Description rdf:about="">'
        f"{properties}</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def bag(*items):
    return f"<rdf:Bag>{''.join(f'<rdf:li>{item}</rdf:li>' for item in items)}</rdf:Bag>"


def flir(seconds, minutes_west, order):
    """FLIR's block, whose camera record is in the byte order `order`."""
    record = bytearray(0x470)
    struct.pack_into(f"{order}H", record, 0, 2)
    record[0x104:0x108] = b"4711"
    struct.pack_into(f"{order}IIh", record, 0x384, seconds, 0, minutes_west)
    header = (b"FFF".ljust(0x14, b"\0") + struct.pack(">3I", 100, 0x40, 1)).ljust(0x40, b"\0")
    return header + struct.pack(">H10xII12x", 0x20, 0x60, len(record)) + record


def crw(seconds):
    """Canon's oldest RAW container, with only the record of the time."""

    def heap(tag, content):
        directory = struct.pack("<HHII", 1, tag, len(content), 0)
        return content + directory + struct.pack("<I", len(content))

    header = b"II\x1a\0\0\0HEAPCCDR".ljust(26, b"\0")
    return header + heap(0x300A, heap(0x180E, struct.pack("<3I", seconds, 0, 0)))


def raf(jpeg):
    """Fujifilm's container, whose tags are those of its preview."""
    header = b"FUJIFILMCCD-RAW 0201".ljust(84, b"\0") + struct.pack(">2I", 160, len(jpeg))
    return header.ljust(160, b"\0") + jpeg + bytes(64)
