"""Checkpoints in the format of transformers, traced by optimum."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from optimum.exporters.onnx import model_configs
from optimum.exporters.onnx.convert import export_pytorch
from PIL import Image

from fieldsearch.base.errors import ModelError
from fieldsearch.encoders.pack import PIECES, TOKENIZER
from fieldsearch.encoders.spec import ImageRecipe, ModelSpec, TextRecipe
from fieldsearch.encoders.text import clean
from fieldsearch.packs.convert.reference import OPSET, Reference

_TOKEN_TABLE = "text_model.embeddings.token_embedding.weight"
# For each kind, its towers: the class, optimum's configuration, and the output to keep.
_TOWERS = {
    "siglip": (
        ("SiglipVisionModel", "SiglipVisionModelOnnxConfig", "pooler_output"),
        ("SiglipTextModel", "SiglipTextOnnxConfig", "pooler_output"),
    ),
    "clip": (
        ("CLIPVisionModelWithProjection", "CLIPVisionModelOnnxConfig", "image_embeds"),
        ("CLIPTextModelWithProjection", "CLIPTextWithProjectionOnnxConfig", "text_embeds"),
    ),
}


def load(source: str, revision: str | None = None) -> Reference:
    """From a folder or a hub id. No code is run from either."""
    safely = {"revision": revision, "trust_remote_code": False}
    config = transformers.AutoConfig.from_pretrained(source, **safely)
    if config.model_type not in _TOWERS:
        raise ModelError(
            f"{source} is a {config.model_type} model. Choose a CLIP, or a SigLIP of fixed size."
        )
    model, report = transformers.AutoModel.from_pretrained(
        source, attn_implementation="eager", dtype=torch.float32, output_loading_info=True, **safely
    )
    if missing := report["missing_keys"]:
        raise ModelError(f"{source} lacks the weight {missing[0]}. Choose a whole checkpoint.")
    processor = transformers.AutoImageProcessor.from_pretrained(source, use_fast=False, **safely)
    tokenizer = transformers.AutoTokenizer.from_pretrained(source, **safely)
    *start, end = tokenizer("").input_ids
    cleaning = "canonical" if type(tokenizer).__name__ == "SiglipTokenizer" else "lower"
    text = TextRecipe(
        *(1, "repaired" if config.model_type == "clip" else cleaning),
        *(config.text_config.max_position_embeddings, end, tokenizer.pad_token_id),
        start_id=next(iter(start), None),
    )
    image = ImageRecipe(
        config.vision_config.image_size,
        "crop-floor" if getattr(processor, "do_center_crop", False) else "squash",
        Image.Resampling(processor.resample).name.lower(),
        *(tuple(processor.image_mean), tuple(processor.image_std)),
    )
    return _reference(model, image, text, processor, tokenizer)


def build(spec: ModelSpec) -> Reference:
    """A catalogue entry's SigLIP, whose weights are yet to come. It has no tokenizer."""
    sizes, recipe = spec.source.architecture, spec.image
    assert isinstance(sizes, dict)
    shared = {"hidden_size": sizes["width"], "intermediate_size": sizes["hidden"]}
    shared |= {"num_hidden_layers": sizes["layers"], "num_attention_heads": sizes["heads"]}
    config = transformers.SiglipConfig(
        shared | {"vocab_size": sizes["vocabulary"]},
        shared | {"image_size": recipe.size, "patch_size": sizes["patch"]},
    )
    with transformers.modeling_utils.no_init_weights():
        model = transformers.AutoModel.from_config(config, attn_implementation="eager")
    processor = transformers.SiglipImageProcessor(
        size={"height": recipe.size, "width": recipe.size},
        resample=Image.Resampling[recipe.interpolation.upper()],
    )
    return _reference(model, recipe, spec.text, processor, None)


def clip_pixels(side: int) -> Callable[[Image.Image], Any]:
    return partial(_pixels, transformers.CLIPImageProcessor(size=side, crop_size=side))


def _pixels(processor: Any, picture: Image.Image) -> Any:
    return processor(picture, return_tensors="pt").pixel_values[0]


def _reference(
    model: Any, image: ImageRecipe, text: TextRecipe, processor: Any, tokenizer: Any
) -> Reference:
    def tokens(query: str) -> list[int]:
        # SigLIP 2's tokenizer leaves lower-casing to its caller, and CLIP's the mending.
        settings = {"padding": "max_length", "max_length": text.length, "truncation": True}
        return list(tokenizer(clean(query, text), **settings).input_ids)

    def write_tokenizer(folder: Path) -> None:
        if str(pieces := getattr(tokenizer, "vocab_file", None)).endswith(".model"):
            shutil.copyfile(str(pieces), folder / PIECES)
        else:
            (folder / TOKENIZER).write_text(tokenizer.backend_tokenizer.to_str(), "utf-8")

    return Reference(
        *(model.eval(), image, text, _TOKEN_TABLE),
        pixels=partial(_pixels, processor),
        tokens=tokens,
        encode_image=model.get_image_features,
        encode_text=model.get_text_features,
        trace_image=partial(_trace, model, 0, {"width": image.size, "height": image.size}),
        trace_text=partial(_trace, model, 1, {"sequence_length": text.length}),
        write_tokenizer=write_tokenizer,
    )


def _trace(model: Any, side: int, shapes: dict[str, int], path: Path) -> None:
    tower_class, onnx_class, output = _TOWERS[model.config.model_type][side]
    config = (model.config.vision_config, model.config.text_config)[side]
    with torch.device("meta"):
        tower = getattr(transformers, tower_class)(config)
    for name, _ in list(tower.named_children()):
        setattr(tower, name, getattr(model, name))
    ends = {
        "inputs": {("pixel_values", "input_ids")[side]: {0: "batch"}},
        "outputs": {output: {0: "batch"}},
    }
    export_pytorch(
        *(tower.eval(), type("Tower", (getattr(model_configs, onnx_class),), ends)(config)),
        opset=OPSET,
        output=path,
        input_shapes={"batch_size": 2, **shapes},
        do_constant_folding=False,
    )
