"""A second output for the image tower: the probe's log odds of an animal in each patch."""

from fieldsearch.encoders.probe import Probe
from fieldsearch.encoders.rewrites.graph_editor import GraphEditor

# The checkpoint's name for the last norm before the pooling head.
_LAST_NORM = "post_layernorm.weight"


def patch_tokens(graph: GraphEditor) -> str:
    """Return the name of the value that holds a token for each patch."""
    for node in graph.nodes():
        if node.op_type == "LayerNormalization" and node.input[1].endswith(_LAST_NORM):
            return str(node.output[0])
    raise ValueError("the image tower has no patch tokens")


def add_probe(graph: GraphEditor, probe: Probe) -> None:
    """Add the output. Call it last, so that the probe stays in float32."""
    hidden = graph.add("MatMul", patch_tokens(graph), graph.constant(probe.hidden_weights))
    hidden = graph.add("Relu", graph.add("Add", hidden, graph.constant(probe.hidden_bias)))
    odds = graph.add("MatMul", hidden, graph.constant(probe.output_weights))
    graph.outputs.append(graph.add("Add", odds, graph.constant(probe.output_bias)))
