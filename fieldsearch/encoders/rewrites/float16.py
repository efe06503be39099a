"""Mixed precision: products run in float16, while sums, norms and the residual stream do not.

The residual stream holds a few huge values, whose squares would overflow in a norm.
"""

from onnx import TensorProto

from fieldsearch.encoders.rewrites.fusion import ATTENTION
from fieldsearch.encoders.rewrites.graph_editor import GraphEditor

_HALVED = ("MatMul", "Gemm", "Conv", ATTENTION, "FastGelu")


def halve(graph: GraphEditor) -> None:
    """Make the products, and the biases added to them, run in float16."""
    biased_outputs = {linear.output for linear in graph.linears()}
    # Each value's float16 twin. An empty name is an optional input that is left out.
    halves = {"": ""}
    for node in graph.nodes():
        if node.op_type not in _HALVED and node.output[0] not in biased_outputs:
            continue
        for name in node.input:
            if name not in halves:
                halves[name] = graph.add("Cast", name, to=TensorProto.FLOAT16)
        node.input[:] = [halves[name] for name in node.input]
        # Its other readers get float32 again. The cast is dropped if there are none.
        output = node.output[0]
        halves[output] = graph.set_aside(output)
        graph.add("Cast", halves[output], output=output, to=TensorProto.FLOAT)
