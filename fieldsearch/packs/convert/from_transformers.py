"""Checkpoints in the format of transformers, traced by optimum."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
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


@dataclass(frozen=True)
class _TowerClasses:
    """The names of a tower's class in transformers, of its settings in optimum, and its ends."""

    model: str
    onnx_config: str
    input: str
    output: str


# By the model's type.
_IMAGE_TOWERS = {
    "siglip": _TowerClasses(
        "SiglipVisionModel", "SiglipVisionModelOnnxConfig", "pixel_values", "pooler_output"
    ),
    "clip": _TowerClasses(
        "CLIPVisionModelWithProjection", "CLIPVisionModelOnnxConfig", "pixel_values", "image_embeds"
    ),
}
_TEXT_TOWERS = {
    "siglip": _TowerClasses(
        "SiglipTextModel", "SiglipTextOnnxConfig", "input_ids", "pooler_output"
    ),
    "clip": _TowerClasses(
        "CLIPTextModelWithProjection",
        "CLIPTextWithProjectionOnnxConfig",
        "input_ids",
        "text_embeds",
    ),
}


def load(source: str, revision: str | None = None) -> Reference:
    """Load a model from a folder or a hub id. No code is run from either."""
    safely = {"revision": revision, "trust_remote_code": False}
    config = transformers.AutoConfig.from_pretrained(source, **safely)
    if config.model_type not in _IMAGE_TOWERS:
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
    if config.model_type == "clip":
        cleaning = "repaired"
    elif type(tokenizer).__name__ == "SiglipTokenizer":
        cleaning = "canonical"
    else:
        cleaning = "lower"
    text = TextRecipe(
        version=1,
        cleaning=cleaning,
        length=config.text_config.max_position_embeddings,
        end_id=end,
        pad_id=tokenizer.pad_token_id,
        start_id=start[0] if start else None,
    )
    image = ImageRecipe(
        size=config.vision_config.image_size,
        resize="crop-floor" if getattr(processor, "do_center_crop", False) else "squash",
        interpolation=Image.Resampling(processor.resample).name.lower(),
        mean=tuple(processor.image_mean),
        std=tuple(processor.image_std),
    )
    return _reference(model, image, text, processor, tokenizer)


def build(spec: ModelSpec) -> Reference:
    """Build a catalogue entry's SigLIP, without its weights or a tokenizer."""
    sizes = spec.source.architecture
    recipe = spec.image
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
    """Return transformers' own way of preparing a picture for CLIP."""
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
        vocabulary = str(getattr(tokenizer, "vocab_file", None))
        if vocabulary.endswith(".model"):
            shutil.copyfile(vocabulary, folder / PIECES)
        else:
            (folder / TOKENIZER).write_text(tokenizer.backend_tokenizer.to_str(), "utf-8")

    kind = model.config.model_type
    return Reference(
        model=model.eval(),
        image=image,
        text=text,
        token_table=_TOKEN_TABLE,
        pixels=partial(_pixels, processor),
        tokens=tokens,
        encode_image=model.get_image_features,
        encode_text=model.get_text_features,
        trace_image=partial(
            _trace,
            model,
            _IMAGE_TOWERS[kind],
            model.config.vision_config,
            {"width": image.size, "height": image.size},
        ),
        trace_text=partial(
            _trace,
            model,
            _TEXT_TOWERS[kind],
            model.config.text_config,
            {"sequence_length": text.length},
        ),
        write_tokenizer=write_tokenizer,
    )


def _trace(
    model: Any, classes: _TowerClasses, config: Any, shapes: dict[str, int], path: Path
) -> None:
    """Write one of a model's towers to an ONNX file."""
    # The tower is built empty, and then shares the whole model's own layers.
    with torch.device("meta"):
        tower = getattr(transformers, classes.model)(config)
    for name, _ in list(tower.named_children()):
        setattr(tower, name, getattr(model, name))
    # optimum learns a graph's inputs and outputs from a subclass of its settings.
    ends = {"inputs": {classes.input: {0: "batch"}}, "outputs": {classes.output: {0: "batch"}}}
    onnx_config_class = type("Tower", (getattr(model_configs, classes.onnx_config),), ends)
    export_pytorch(
        tower.eval(),
        onnx_config_class(config),
        opset=OPSET,
        output=path,
        input_shapes={"batch_size": 2, **shapes},
        do_constant_folding=False,
    )
