"""Checkpoints with random weights, small enough to build in a test."""

import torch
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers

TEMPLATE = (
    "{% for m in messages %}{{ m.role }}: {% if m.content is string %}{{ m.content }}{% else %}"
    "{% for p in m.content %}{{ p.text if p.type == 'text' else '<image>' }}{% endfor %}{% endif %}"
    "{{ '\n' }}{% endfor %}assistant:"
)
WORDS = ["[UNK]", "[PAD]", "<image>", "A", "B", "No", "Yes", "fever", "calm", "no", "yes", ":"]
WORDS += map(str, range(20))
SIZES = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "initializer_range": 0.5,
}
TEXT = SIZES | {"vocab_size": len(WORDS), "max_position_embeddings": 400}
VISION = SIZES | {"image_size": 8, "patch_size": 4}


def tokenizer(**keys):
    words = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "[UNK]"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    return hf.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="[PAD]", **keys)


def image_processor():
    return hf.CLIPImageProcessorPil(size={"shortest_edge": 8}, crop_size=8)


def llava_processor():
    return hf.LlavaProcessor(
        image_processor(),
        tokenizer(extra_special_tokens={"image_token": "<image>"}),
        patch_size=4,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=TEMPLATE,
    )


def llava():
    vision, text = hf.CLIPVisionConfig(**VISION), hf.LlamaConfig(**TEXT)
    config = hf.LlavaConfig(vision_config=vision, text_config=text, image_token_index=2)
    return hf.LlavaForConditionalGeneration(config)


def vit_classifier(**keys):
    return hf.ViTForImageClassification(hf.ViTConfig(**VISION, **keys))


BUILDERS = {
    "llama": (
        lambda: hf.LlamaForCausalLM(hf.LlamaConfig(**TEXT)),
        lambda: tokenizer(chat_template=TEMPLATE),
    ),
    "sliding": (
        lambda: hf.MistralForCausalLM(
            hf.MistralConfig(**TEXT, num_key_value_heads=1, sliding_window=16)
        ),
        tokenizer,
    ),
    "llava": (llava, llava_processor),
    "vit": (lambda: hf.ViTModel(hf.ViTConfig(**VISION), add_pooling_layer=False), image_processor),
    "clip": (
        lambda: hf.CLIPModel(hf.CLIPConfig(text_config=TEXT, vision_config=VISION)),
        image_processor,
    ),
    "bert": (lambda: hf.BertForMaskedLM(hf.BertConfig(**TEXT)), tokenizer),
    "classifier": (vit_classifier, image_processor),
}


def save(kind, folder, seed=0, **keys):
    """Write a checkpoint into `folder`/net, and return the model and its processor."""
    torch.manual_seed(seed)
    build, build_processor = BUILDERS[kind]
    model, processor = build(**keys).eval(), build_processor()
    model.save_pretrained(folder / "net")
    processor.save_pretrained(folder / "net")
    return model, processor
