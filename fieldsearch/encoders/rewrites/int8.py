"""Equalised int8, after SmoothQuant (Xiao and others, 2023).

Plain int8 fails, because a few input channels are thousands of times the others. So each channel
is centred and divided by a scale, and the weights take up the difference. In the layer that follows
the activation the outliers sit in a few tokens, so there each token gets a scale of its own too.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from fieldsearch.base.arrays import Array, Floats
from fieldsearch.encoders.rewrites.graph_editor import EXTENDED, GraphEditor, Linear
from fieldsearch.encoders.runtime import Tower

# How much of a channel's range moves into the weights: before the activation, and after it.
_MOVED, _MOVED_AFTER = 0.5, 0.45
# An activation dips only a little below zero. This keeps its dip within a quarter of the range.
_DIP_WEIGHT = 3.0
_TINY = 1e-5


def calibrate(path: Path, tensors: Iterable[Floats], destination: Path) -> None:
    """Save each input channel's least, greatest and mean value over these photos."""
    graph = GraphEditor(path)
    groups = _by_source(graph)
    graph.outputs = list(groups)
    tower = Tower(path, rewritten=graph.to_bytes())
    seen: dict[str, list[Array]] = {}
    for tensor in tensors:
        for group, values in zip(groups.values(), tower.outputs(tensor), strict=True):
            # The pooling head works on one token. It costs little, and stays in float.
            if len(rows := values.reshape(-1, values.shape[-1])) > 1:
                summary = np.array([rows.min(axis=0), rows.max(axis=0), rows.mean(axis=0)])
                seen.setdefault(_name(group), []).append(summary)
    ranges = {}
    for name, summaries in seen.items():
        least, greatest, means = np.array(summaries).transpose(1, 0, 2)
        ranges[name] = np.array([least.min(0), greatest.max(0), means.mean(0)], np.float16)
        assert np.isfinite(ranges[name]).all(), f"{name} overflows float16"
    np.savez_compressed(destination, allow_pickle=False, **ranges)


def quantise(graph: GraphEditor, ranges: Path, limit: int) -> None:
    with np.load(ranges) as saved:
        for source, group in _by_source(graph).items():
            if _name(group) in saved:
                _quantise(graph, source, group, saved[_name(group)].astype(np.float32), limit)


def weight_limit(path: Path) -> int:
    """127 where the processor adds products in 32 bits (VNNI, Arm), and 63 where it saturates."""
    width = 64
    weights = numpy_helper.from_array(np.full((width, width), 127, np.int8), "weights")
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["in", "weights"], ["out"])],
        "probe",
        [helper.make_tensor_value_info("in", TensorProto.UINT8, [width, width])],
        [helper.make_tensor_value_info("out", TensorProto.INT32, [width, width])],
        [weights],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    tower = Tower(path, rewritten=model.SerializeToString(), threads=1)
    [sums] = tower.outputs(np.full((width, width), 255, np.uint8))
    return 127 if (sums == 255 * 127 * width).all() else 63


def _by_source(graph: GraphEditor) -> dict[str, list[Linear]]:
    """Layers that read one value, as queries, keys and values do, become one product."""
    groups: dict[str, list[Linear]] = {}
    for linear in sorted(graph.linears(), key=lambda each: each.bias):
        groups.setdefault(linear.source, []).append(linear)
    return groups


def _name(group: list[Linear]) -> str:
    return group[0].bias  # The checkpoint's own name, which no new export will change.


def _quantise(
    graph: GraphEditor, source: str, group: list[Linear], ranges: Floats, limit: int
) -> None:
    add, constant = graph.add, graph.constant
    matrices, biases = zip(*map(graph.weights, group), strict=True)
    matrix, bias = np.concatenate(matrices, axis=1), np.concatenate(biases)
    least, greatest, mean = ranges
    after_activation = matrix.shape[0] > matrix.shape[1]
    centre, moved = (0 * mean, _MOVED_AFTER) if after_activation else (mean, _MOVED)
    reach = np.maximum(greatest - centre, centre - least).clip(_TINY)
    scale = reach**moved / np.abs(matrix).max(axis=1).clip(_TINY) ** (1 - moved)
    bias = bias + mean @ matrix
    matrix *= scale[:, None]
    steps = np.abs(matrix).max(axis=0).clip(_TINY**2) / limit
    whole = np.rint(matrix / steps)
    # So the mean input gives the exact output, whatever the rounding did.
    bias -= ((mean - centre) / scale) @ whole * steps
    weights = (constant(whole, np.int8), constant(steps))
    output = group[0].output if len(group) == 1 else None
    if after_activation:
        scaled, last = add("Mul", source, constant(1 / scale)), constant([-1], np.int64)
        dip = add("Mul", add("ReduceMin", scaled, last), constant(-_DIP_WEIGHT))
        peak = add("Max", add("ReduceMax", scaled, last), dip, constant(_TINY**2))
        product = add("DynamicQuantizeMatMul", add("Div", scaled, peak), *weights, domain=EXTENDED)
        output = add("Add", add("Mul", product, peak), constant(bias), output=output)
    else:
        scaled = add("Mul", add("Sub", source, constant(centre)), constant(1 / scale))
        inputs = (scaled, *weights, "", constant(bias))
        output = add("DynamicQuantizeMatMul", *inputs, output=output, domain=EXTENDED)
    if len(group) > 1:
        widths = constant([each.shape[1] for each in matrices], np.int64)
        graph.add_many("Split", (output, widths), [linear.output for linear in group], axis=-1)
