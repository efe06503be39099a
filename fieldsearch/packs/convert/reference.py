"""A source model in torch, with its own way of preparing photos and text."""

import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import torch
from PIL import Image

from fieldsearch.base.errors import ModelError
from fieldsearch.encoders.pack import IMAGE_GRAPH, TEXT_GRAPH
from fieldsearch.encoders.spec import ImageRecipe, TextRecipe

OPSET = 18
# Writes a tower to an ONNX file, without folding constants, so that each weight keeps its name.
Tracer = Callable[[Path], object]


@dataclass
class Reference:
    """A model as its own library runs it, which a pack is made from and checked against."""

    model: Any
    image: ImageRecipe
    text: TextRecipe
    token_table: str
    pixels: Callable[[Image.Image], Any]
    tokens: Callable[[str], list[int]]
    encode_image: Callable[[Any], Any]
    encode_text: Callable[[Any], Any]
    trace_image: Tracer
    trace_text: Tracer
    write_tokenizer: Callable[[Path], object]

    def weights(self) -> dict[str, Any]:
        """Return the model's floating-point weights by name."""
        state = self.model.state_dict()
        return {
            name: values.contiguous()
            for name, values in state.items()
            if values.is_floating_point()
        }

    def write_graphs(self, folder: Path) -> None:
        """Write both towers as ONNX graphs whose weights have names and shapes, but no data."""
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(self._weightless(self.trace_image, folder), folder / IMAGE_GRAPH)
        text = self._weightless(self.trace_text, folder)
        _cut_token_table(text.graph, self.token_table, self.text.length)
        onnx.save(text, folder / TEXT_GRAPH)

    def _weightless(self, trace: Tracer, folder: Path) -> onnx.ModelProto:
        with tempfile.TemporaryDirectory(dir=folder) as scratch, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            path = Path(scratch, "tower.onnx")
            trace(path)
            model = onnx.load(path, load_external_data=False)
            names = self.weights().keys()
            for tensor in model.graph.initializer:
                if tensor.name in names:
                    for field in ("raw_data", "external_data", "data_location"):
                        tensor.ClearField(field)
            onnx.load_external_data_for_model(model, scratch)
        for node in model.graph.node:
            node.ClearField("doc_string")
        return model


def randomise(model: Any) -> None:
    """Give the weights random values at sizes that keep a signal. Equal ones would be merged."""
    with torch.no_grad():
        torch.manual_seed(0)
        for name, values in model.state_dict().items():
            if not values.is_floating_point():
                continue
            if values.ndim > 1:
                # A uniform draw of this reach has the variance 1 / (number of inputs).
                reach = (3 / values[0].numel()) ** 0.5
                values.uniform_(-reach, reach)
            elif values.ndim == 0 or not name.endswith(("weight", "running_var")):
                values.uniform_(-0.03, 0.03)  # Biases.
            elif ".bn3.w" in name:
                values.uniform_(0.2, 0.4)  # A ResNet block's last scale, lest the sums grow.
            else:
                values.uniform_(0.8, 1.2)  # The scales of other norms.


def _cut_token_table(graph: onnx.GraphProto, name: str, length: int) -> None:
    """Make the looked-up token vectors the first input. A pack keeps the table outside."""
    tables = [tensor for tensor in graph.initializer if tensor.name == name]
    lookups = [node for node in graph.node if name in node.input]
    if len(tables) != 1 or len(lookups) != 1:
        raise ModelError("This model's text tower is of a kind that cannot be exported.")
    shape: list[str | int] = ["batch", length, tables[0].dims[1]]
    vectors = onnx.helper.make_tensor_value_info(lookups[0].output[0], tables[0].data_type, shape)
    graph.input.insert(0, vectors)
    graph.node.remove(lookups[0])
    graph.initializer.remove(tables[0])
