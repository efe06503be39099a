"""An ONNX graph opened for rewriting. Its weights stay on disk until they are asked for."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from fieldsearch.base.arrays import Array

# The operators that ONNX Runtime adds to the standard ones.
EXTENDED = "com.microsoft"


@dataclass(frozen=True)
class Linear:
    """`output = source @ weight + bias`, by the names of the graph's values."""

    source: str
    weight: str
    transposed: bool
    bias: str
    output: str


class GraphEditor:
    """To rewrite a value, `add` a node that makes it. What nothing then needs is dropped."""

    def __init__(self, path: Path) -> None:
        self._folder = path.parent
        self._model = onnx.load(path, load_external_data=False)
        graph = self._model.graph
        self.input, self.outputs = graph.input[0].name, [graph.output[0].name]
        self.tensors = {tensor.name: tensor for tensor in graph.initializer}
        self.makers = {name: node for node in graph.node for name in node.output}
        self._names = (f"rewritten/{number}" for number in itertools.count())

    def nodes(self) -> list[NodeProto]:
        """Those that the outputs need, each after the ones that it reads."""
        needs: dict[str, list[str]] = {}
        waiting = [self.makers[name] for name in self.outputs]
        while waiting:
            if (name := (node := waiting.pop()).output[0]) not in needs:
                makers = [self.makers[each] for each in node.input if each in self.makers]
                needs[name] = [maker.output[0] for maker in makers]
                waiting += makers
        return [self.makers[name] for name in TopologicalSorter(needs).static_order()]

    def trace(self, name: str, *kinds: str) -> NodeProto | None:
        """Follow first inputs back through nodes of these kinds, and return the last of them."""
        node = None
        for kind in kinds:
            while (node := self.makers.get(name)) and node.op_type == "Cast":
                name = node.input[0]
            if node is None or node.op_type != kind:
                return None
            name = next(iter(node.input), "")
        return node

    def value(self, name: str) -> Array | None:
        """A weight or constant. None for a value that has to be computed."""
        if name in self.tensors:
            tensor = self.tensors[name]
            if place := {entry.key: entry.value for entry in tensor.external_data}:
                path, offset = self._folder / Path(place["location"]).name, int(place["offset"])
                count = int(np.prod(tensor.dims))
                return np.fromfile(path, "<f4", count, offset=offset).reshape(tensor.dims)
            return numpy_helper.to_array(tensor)
        if node := self.trace(name, "Constant"):
            return numpy_helper.to_array(node.attribute[0].t)
        node = self.trace(name, "Unsqueeze")
        return self.value(node.input[0]) if node else None

    def weights(self, linear: Linear) -> tuple[Array, Array]:
        """The matrix, with a row for each input channel, and the bias."""
        matrix, bias = self.value(linear.weight), self.value(linear.bias)
        assert matrix is not None and bias is not None
        return matrix.T if linear.transposed else matrix, bias

    def linears(self) -> Iterator[Linear]:
        for node in self.nodes():
            if node.op_type == "Gemm" and {*node.input[1:]} <= self.tensors.keys():
                settings = attributes(node)
                plain = settings.get("alpha", 1) == settings.get("beta", 1) == 1
                if plain and len(node.input) == 3 and not settings.get("transA"):
                    source, weight, bias = node.input
                    yield Linear(source, weight, bool(settings.get("transB")), bias, node.output[0])
            elif node.op_type == "Add":
                for bias, product in itertools.permutations(node.input):
                    maker = self.trace(product, "MatMul")
                    if maker and self._rank(bias) == 1 and self._rank(maker.input[1]) == 2:
                        yield Linear(maker.input[0], maker.input[1], False, bias, node.output[0])

    def constant(self, values: object, kind: type = np.float32) -> str:
        name = next(self._names)
        self.tensors[name] = numpy_helper.from_array(np.asarray(values, kind), name)
        return name

    def add(self, kind: str, *inputs: str, output: str | None = None, **settings: Any) -> str:
        return self.add_many(kind, inputs, [output], **settings)[0]

    def add_many(
        self, kind: str, inputs: tuple[str, ...], outputs: list[str | None], **settings: Any
    ) -> list[str]:
        names = [name or next(self._names) for name in outputs]
        self.makers |= dict.fromkeys(names, helper.make_node(kind, inputs, names, **settings))
        return names

    def set_aside(self, name: str) -> str:
        """Give a value a new name, so that a node can be put between it and its readers."""
        node, new = self.makers.pop(name), next(self._names)
        node.output[list(node.output).index(name)] = new
        self.makers[new] = node
        return new

    def to_bytes(self) -> bytes:
        """Weights that were not rewritten are still references to the files beside the graph."""
        nodes, original = self.nodes(), self._model
        read = dict.fromkeys(name for node in nodes for name in node.input)
        outputs = [onnx.ValueInfoProto(name=name) for name in self.outputs]
        tensors = [self.tensors[name] for name in read if name in self.tensors]
        graph = helper.make_graph(nodes, "tower", original.graph.input, outputs, tensors)
        opsets = [*original.opset_import, helper.make_opsetid(EXTENDED, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=original.ir_version)
        return bytes(model.SerializeToString())

    def _rank(self, name: str) -> int | None:
        return len(self.tensors[name].dims) if name in self.tensors else None


def attributes(node: NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}
