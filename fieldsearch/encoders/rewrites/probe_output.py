"""A second output for the image tower: the probe's log odds of an animal in each patch."""

from collections.abc import Sequence

from fieldsearch.encoders.probe import Probe
from fieldsearch.encoders.rewrites.graph_editor import GraphEditor


def add_patch_tokens(graph: GraphEditor, norms: Sequence[str]) -> str:
    """Put the outputs of these layer norms side by side, and return the name of the result."""
    outputs = {}
    for node in graph.nodes():
        if node.op_type == "LayerNormalization":
            outputs[node.input[1].removesuffix(".weight")] = node.output[0]
    return graph.add("Concat", *[outputs[norm] for norm in norms], axis=-1)


def add_probe(graph: GraphEditor, probe: Probe) -> None:
    """Add the output. Call it last, so that the probe stays in float32."""
    tokens = add_patch_tokens(graph, probe.norms)
    hidden = graph.add("MatMul", tokens, graph.constant(probe.hidden_weights))
    hidden = graph.add("Relu", graph.add("Add", hidden, graph.constant(probe.hidden_bias)))
    odds = graph.add("MatMul", hidden, graph.constant(probe.output_weights))
    graph.outputs.append(graph.add("Add", odds, graph.constant(probe.output_bias)))
