"""Rewrites that leave the result as it is: many small nodes become one of ONNX Runtime's own.

They match the layers as transformers writes them. Any other layer is left alone.
"""

import numpy as np

from fieldsearch.encoders.rewrites.graph_editor import EXTENDED, GraphEditor

ATTENTION = "MultiHeadAttention"
_GELU_CUBE = 0.044715


def fuse(graph: GraphEditor) -> None:
    for node in graph.nodes():
        if node.op_type == "Reshape":
            _fuse_attention(graph, node.input[0], node.output[0])
        elif node.op_type == "Mul":
            _fuse_gelu(graph, *node.input, output=node.output[0])


def _fuse_attention(graph: GraphEditor, heads: str, output: str) -> None:
    mixing = graph.trace(heads, "Transpose", "MatMul")
    scaling = mixing and graph.trace(mixing.input[0], "Softmax", "Mul")
    scoring = scaling and graph.trace(scaling.input[0], "MatMul")
    if not (mixing and scaling and scoring):
        return
    parts = (graph.trace(n, "Transpose", "Reshape") for n in (*scoring.input, mixing.input[1]))
    splits = [part for part in parts if part]
    shape = graph.trace(splits[0].input[1], "Concat") if len(splits) == 3 else None
    count = graph.value(shape.input[2]) if shape and len(shape.input) == 4 else None
    scale = graph.value(scaling.input[1])
    if count is not None and scale is not None and count.item() > 0:
        graph.add(
            *(ATTENTION, *(split.input[0] for split in splits)),
            output=output,
            domain=EXTENDED,
            num_heads=count.item(),
            scale=scale.item(),
        )


def _fuse_gelu(graph: GraphEditor, *factors: str, output: str) -> None:
    """0.5 * (x * (1 + tanh(c * (x + 0.044715 * x³))))"""
    steps, name = [], output
    for kind in ("Mul", "Mul", "Add", "Tanh", "Mul", "Add", "Mul"):
        if not (node := graph.trace(name, kind)):
            return
        steps.append(node)
        name = node.input[-1]
    half, cube, x = graph.value(factors[0]), graph.value(steps[-1].input[0]), steps[1].input[0]
    if half == 0.5 and cube is not None and np.isclose(cube, _GELU_CUBE) and x in steps[5].input:
        graph.add("FastGelu", x, output=output, domain=EXTENDED)
