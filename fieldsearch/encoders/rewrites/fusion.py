"""Rewrites that leave the result as it is: many small nodes become one of ONNX Runtime's own.

They match the layers as transformers writes them. Any other layer is left alone.
"""

import numpy as np
from onnx import NodeProto

from fieldsearch.encoders.rewrites.graph_editor import EXTENDED, GraphEditor

ATTENTION = "MultiHeadAttention"
_GELU_CUBE_FACTOR = 0.044715
# The nodes of 0.5 * (x * (1 + tanh(c * (x + 0.044715 * x³)))), from the outside in.
_GELU_NODES = ("Mul", "Mul", "Add", "Tanh", "Mul", "Add", "Mul")
# Queries, keys and values are each reshaped to (batch, tokens, heads, width of a head).
_SPLIT_RANK = 4
_HEADS_AXIS = 2


def fuse(graph: GraphEditor) -> None:
    """Replace each attention and each GELU by a single node."""
    for node in graph.nodes():
        if node.op_type == "Reshape":
            _fuse_attention(graph, node)
        elif node.op_type == "Mul":
            _fuse_gelu(graph, node)


def _fuse_attention(graph: GraphEditor, joining: NodeProto) -> None:
    """Fuse softmax(scale * queries @ keys) @ values, if this Reshape joins its heads."""
    mixing = graph.trace(joining.input[0], "Transpose", "MatMul")
    if mixing is None:
        return
    scaling = graph.trace(mixing.input[0], "Softmax", "Mul")
    if scaling is None:
        return
    scoring = graph.trace(scaling.input[0], "MatMul")
    if scoring is None:
        return
    queries = graph.trace(scoring.input[0], "Transpose", "Reshape")
    keys = graph.trace(scoring.input[1], "Transpose", "Reshape")
    values = graph.trace(mixing.input[1], "Transpose", "Reshape")
    if queries is None or keys is None or values is None:
        return
    shape = graph.trace(queries.input[1], "Concat")
    if shape is None or len(shape.input) != _SPLIT_RANK:
        return
    heads = graph.value(shape.input[_HEADS_AXIS])
    scale = graph.value(scaling.input[1])
    if heads is None or scale is None or heads.item() <= 0:
        return
    graph.add(
        ATTENTION,
        queries.input[0],
        keys.input[0],
        values.input[0],
        output=joining.output[0],
        domain=EXTENDED,
        num_heads=heads.item(),
        scale=scale.item(),
    )


def _fuse_gelu(graph: GraphEditor, outermost: NodeProto) -> None:
    """Fuse a GELU, if this Mul is the last step of one."""
    steps = []
    name = outermost.output[0]
    for kind in _GELU_NODES:
        node = graph.trace(name, kind)
        if node is None:
            return
        steps.append(node)
        name = node.input[-1]
    _halving, gating, _plus_one, _tanh, _times_c, plus_x, times_factor = steps
    x = gating.input[0]
    half = graph.value(outermost.input[0])
    factor = graph.value(times_factor.input[0])
    has_cube_factor = factor is not None and np.isclose(factor, _GELU_CUBE_FACTOR)
    if half == 0.5 and has_cube_factor and x in plus_x.input:
        graph.add("FastGelu", x, output=outermost.output[0], domain=EXTENDED)
