"""A pack holds one float32 graph. Its faster forms are made from that, in memory, at each start."""

from pathlib import Path

from fieldsearch.encoders.rewrites import float16, int8
from fieldsearch.encoders.rewrites.fusion import fuse
from fieldsearch.encoders.rewrites.graph_editor import GraphEditor
from fieldsearch.encoders.rewrites.token_merge import merge_tokens


def rewrite(path: Path, precision: str, merging: tuple[int, ...], ranges: Path | None) -> bytes:
    graph = GraphEditor(path)
    fuse(graph)
    if merging:
        merge_tokens(graph, merging)
    if precision == "int8":
        assert ranges
        int8.quantise(graph, ranges, int8.weight_limit(path))
    elif precision == "fp16":
        float16.halve(graph)
    return graph.to_bytes()
