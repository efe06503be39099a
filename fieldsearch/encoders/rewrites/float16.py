"""Mixed precision: products run in float16, while sums, norms and the residual stream do not.

The residual stream holds a few huge values, whose squares would overflow in a norm.
"""

from onnx import TensorProto

from fieldsearch.encoders.rewrites.fusion import ATTENTION
from fieldsearch.encoders.rewrites.graph_editor import GraphEditor

_HALVED = ("MatMul", "Gemm", "Conv", ATTENTION, "FastGelu")


def halve(graph: GraphEditor) -> None:
    biased = {linear.output for linear in graph.linears()}
    # Each value's float16 twin. Casts that nothing reads in the end are dropped.
    halves = {"": ""}
    for node in graph.nodes():
        if node.op_type in _HALVED or node.output[0] in biased:
            for name in node.input:
                if name not in halves:
                    halves[name] = graph.add("Cast", name, to=TensorProto.FLOAT16)
            node.input[:] = [halves[name] for name in node.input]
            name = node.output[0]
            halves[name] = graph.set_aside(name)
            graph.add("Cast", halves[name], output=name, to=TensorProto.FLOAT)
