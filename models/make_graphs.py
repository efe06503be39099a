# /// script
# requires-python = ">=3.11"
# dependencies = ["optimum-onnx>=0.1,<0.2", "onnx", "torch"]
# ///
"""Write the weightless ONNX graphs of a SigLIP checkpoint.

    uv run models/make_graphs.py google/siglip2-base-patch16-224 models/siglip2-b-16-224

Only the checkpoint's configuration is read. Each weight keeps its checkpoint name and shape but
no data. The text graph starts after the token table, which a pack keeps in a file of its own.
"""

import argparse
import os
import tempfile
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnx
import torch
from optimum.exporters.onnx.convert import export_pytorch
from optimum.exporters.onnx.model_configs import SiglipTextOnnxConfig, SiglipVisionModelOnnxConfig
from transformers import SiglipConfig, SiglipTextModel, SiglipVisionModel

OUTPUT = {"pooler_output": {0: "batch"}}
TOKEN_TABLE = "text_model.embeddings.token_embedding.weight"


class ImageTower(SiglipVisionModelOnnxConfig):
    inputs = property(lambda self: {"pixel_values": {0: "batch"}})
    outputs = property(lambda self: OUTPUT)


class TextTower(SiglipTextOnnxConfig):
    inputs = property(lambda self: {"input_ids": {0: "batch"}})
    outputs = property(lambda self: OUTPUT)


def export(model: torch.nn.Module, config: object, **shapes: int) -> onnx.ModelProto:
    # The exporter merges parameters that are equal, as freshly made biases are.
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.normal_(std=0.02)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "tower.onnx")
        export_pytorch(
            model.eval(),
            config,
            opset=18,
            output=path,
            input_shapes={"batch_size": 2, **shapes},
            do_constant_folding=False,
        )
        graph = onnx.load(path, load_external_data=False)
    weights = model.state_dict().keys()
    for tensor in graph.graph.initializer:
        if tensor.name in weights:
            tensor.ClearField("raw_data")
        elif tensor.data_type != onnx.TensorProto.INT64:
            raise SystemExit(f"The exporter renamed a weight to {tensor.name}.")
    for node in graph.graph.node:
        node.ClearField("doc_string")
    return graph


def cut_token_table(model: onnx.ModelProto, length: int) -> None:
    """Make the looked-up token vectors the graph's only input."""
    graph = model.graph
    table = next(tensor for tensor in graph.initializer if tensor.name == TOKEN_TABLE)
    lookup = next(node for node in graph.node if TOKEN_TABLE in node.input)
    ids, vectors = graph.input[0].name, "token_vectors"
    shape = ["batch", length, table.dims[1]]
    graph.input[0].CopyFrom(onnx.helper.make_tensor_value_info(vectors, table.data_type, shape))
    needed, kept = {graph.output[0].name}, []
    for node in reversed(graph.node):
        if node != lookup and needed.intersection(node.output):
            # What still reads the ids wants their length, which the vectors share.
            replaced = (ids, lookup.input[1], lookup.output[0])
            node.input[:] = [vectors if name in replaced else name for name in node.input]
            needed.update(node.input)
            kept.append(node)
    del graph.node[:]
    graph.node.extend(reversed(kept))
    graph.initializer.remove(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", help="hub id or folder")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    config = SiglipConfig.from_pretrained(arguments.checkpoint)
    vision, text = config.vision_config, config.text_config
    vision._attn_implementation = text._attn_implementation = "eager"
    arguments.output.mkdir(parents=True, exist_ok=True)

    side, length = vision.image_size, text.max_position_embeddings
    graph = export(SiglipVisionModel(vision), ImageTower(vision), width=side, height=side)
    onnx.save(graph, arguments.output / "image.onnx")
    graph = export(SiglipTextModel(text), TextTower(text), sequence_length=length)
    cut_token_table(graph, length)
    onnx.save(graph, arguments.output / "text.onnx")


if __name__ == "__main__":
    main()
