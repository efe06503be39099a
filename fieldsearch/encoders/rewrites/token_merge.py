"""Token merging (Bolya and others, 2023): alike patches are averaged, so later layers do less.

The graph then takes one photo at a time, and its vectors belong to a space of their own.
"""

from collections.abc import Sequence

import numpy as np
from onnx import TensorProto

from fieldsearch.encoders.rewrites.fusion import ATTENTION
from fieldsearch.encoders.rewrites.graph_editor import GraphEditor


def merge_tokens(graph: GraphEditor, schedule: Sequence[int]) -> None:
    """After layer n's attention, `schedule[n]` tokens are merged away. Attention must be fused."""
    nodes, add = graph.nodes(), graph.add
    reader = {name: node for node in reversed(nodes) for name in node.input}
    attentions = [node for node in nodes if node.op_type == ATTENTION]
    positions = next(name for name in graph.tensors if "position_embedding" in name)
    tokens = graph.tensors[positions].dims[0]
    # How many patches each token stands for, and the token that each patch is in.
    sizes, places = graph.constant(np.ones((tokens, 1))), _integers(graph, np.arange(tokens))
    merged = False
    for attention, count in zip(attentions, schedule, strict=True):
        if merged:
            weights = add("Transpose", add("Log", sizes))
            bias = add("Expand", weights, _integers(graph, [1, 1, tokens, tokens]))
            attention.input.extend(["", "", bias])
        if not count:
            continue
        # Through the output projection and its bias, to the residual sum.
        stream = reader[reader[reader[attention.output[0]].output[0]].output[0]].output[0]
        rows = add("Squeeze", graph.set_aside(stream), _integers(graph, [0]))
        keys = add("Squeeze", attention.input[1], _integers(graph, [0]))
        moves = _moves(graph, keys, tokens, count)
        tokens, merged = tokens - count, True
        spread = add("Equal", _integers(graph, np.arange(tokens)[:, None]), moves)
        shares = add("Mul", add("Cast", spread, to=TensorProto.FLOAT), add("Transpose", sizes))
        sizes = add("ReduceSum", shares, _integers(graph, [1]))
        means = add("MatMul", add("Div", shares, sizes), rows)
        add("Unsqueeze", means, _integers(graph, [0]), output=stream)
        places = add("Gather", moves, places)
    # The pooling head sees every patch again. Its norm is the second after the last attention.
    later = nodes[nodes.index(attentions[-1]) :]
    last = [node for node in later if node.op_type == "LayerNormalization"][1].output[0]
    add("Gather", graph.set_aside(last), places, axis=1, output=last)


def _moves(graph: GraphEditor, keys: str, tokens: int, count: int) -> str:
    """Each token's new place. The even tokens most like an odd one join it."""
    add, evens, odds = graph.add, np.arange(0, tokens, 2), np.arange(1, tokens, 2)
    keys = add("LpNormalization", keys)
    even, odd = (add("Gather", keys, _integers(graph, rows)) for rows in (evens, odds))
    likeness = add("MatMul", even, add("Transpose", odd))
    partners = add("ArgMax", likeness, axis=1, keepdims=0)
    best = add("ReduceMax", likeness, _integers(graph, [1]), keepdims=0)
    staying = len(evens) - count
    inputs = (best, _integers(graph, [staying]))
    _, stay = graph.add_many("TopK", inputs, [None, None], largest=0)
    own_places = _integers(graph, len(odds) + np.arange(staying))
    of_evens = add("ScatterElements", partners, stay, own_places)
    both = add("Concat", of_evens, _integers(graph, np.arange(len(odds))), axis=0)
    return add("Gather", both, _integers(graph, np.argsort(np.concatenate([evens, odds]))))


def _integers(graph: GraphEditor, values: object) -> str:
    return graph.constant(values, np.int64)
