"""Checkpoints with random weights, small enough to build in a test."""

import torch
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers, processors

TEMPLATE = (
    "{% for m in messages %}{{ m.role }}: {% if m.content is string %}{{ m.content }}{% else %}"
    "{% for p in m.content %}{{ p.text if p.type == 'text' else '<image>' }}{% endfor %}{% endif %}"
    "{{ '\n' }}{% endfor %}assistant:"
)
WORDS = [
    "[UNK]",
    "[PAD]",
    "<image>",
    "A",
    "B",
    "No",
    "Yes",
    "fever",
    "calm",
    "no",
    "yes",
    ":",
    "<s>",
]
WORDS += map(str, range(20))
SIZES = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "initializer_range": 0.5,
}
TEXT = SIZES | {"vocab_size": len(WORDS), "max_position_embeddings": 400}
SHORT_TEXT = TEXT | {"max_position_embeddings": 64, "eos_token_id": 2}
VISION = SIZES | {"image_size": 8, "patch_size": 4}


def tokenizer(adds_bos=False, **keys):
    words = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "[UNK]"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    if adds_bos:
        words.post_processor = processors.TemplateProcessing(
            single="<s> $A", special_tokens=[("<s>", WORDS.index("<s>"))]
        )
        keys["bos_token"] = "<s>"
    return hf.PreTrainedTokenizerFast(tokenizer_object=words, **{"pad_token": "[PAD]"} | keys)


def image_processor():
    return hf.CLIPImageProcessorPil(size={"shortest_edge": 8}, crop_size=8)


def llava_processor(template=TEMPLATE, **keys):
    return hf.LlavaProcessor(
        image_processor(),
        tokenizer(extra_special_tokens={"image_token": "<image>"}, **keys),
        patch_size=4,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=template,
    )


def llava():
    vision, text = hf.CLIPVisionConfig(**VISION), hf.LlamaConfig(**TEXT)
    config = hf.LlavaConfig(vision_config=vision, text_config=text, image_token_index=2)
    return hf.LlavaForConditionalGeneration(config)


def gemma3_processor():
    marks = {"boi_token": "17", "image_token": "<image>", "eoi_token": "18"}
    return hf.Gemma3Processor(
        hf.Gemma3ImageProcessorPil(size={"height": 8, "width": 8}),
        tokenizer(extra_special_tokens=marks),
        chat_template=TEMPLATE.replace("<image>", " 17 "),
        image_seq_length=4,
    )


def gemma3():
    """An image's tokens all see each other, which the quick way does not allow for."""
    text = TEXT | {"num_key_value_heads": 1, "head_dim": 8, "initializer_range": 0.05}
    config = hf.Gemma3Config(
        text_config=text, vision_config=VISION, mm_tokens_per_image=4, image_token_index=2
    )
    model = hf.Gemma3ForConditionalGeneration(config)
    torch.nn.init.normal_(model.model.multi_modal_projector.mm_input_projection_weight, std=0.05)
    return model


def siglip():
    model = hf.SiglipModel(hf.SiglipConfig(text_config=SHORT_TEXT, vision_config=VISION))
    model.logit_scale.data.fill_(2.0)
    model.logit_bias.data.fill_(-1.0)
    return model


def resnet():
    sizes = {"embedding_size": 8, "hidden_sizes": [8], "depths": [1], "layer_type": "basic"}
    return hf.ResNetForImageClassification(hf.ResNetConfig(**sizes))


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
    "clip with texts": (
        lambda: hf.CLIPModel(hf.CLIPConfig(text_config=SHORT_TEXT, vision_config=VISION)),
        lambda: hf.CLIPProcessor(image_processor(), tokenizer()),
    ),
    "siglip": (siglip, lambda: hf.SiglipProcessor(image_processor(), tokenizer())),
    "bert": (lambda: hf.BertForMaskedLM(hf.BertConfig(**TEXT)), tokenizer),
    "gemma3": (gemma3, gemma3_processor),
    "mae": (lambda: hf.ViTMAEModel(hf.ViTMAEConfig(**VISION)), image_processor),
    "roberta": (lambda: hf.RobertaModel(hf.RobertaConfig(**TEXT)), tokenizer),
    "t5": (
        lambda: hf.T5EncoderModel(
            hf.T5Config(vocab_size=len(WORDS), d_model=8, d_ff=8, d_kv=4, num_layers=1)
        ),
        tokenizer,
    ),
    "gpt2": (
        lambda: hf.GPT2Model(hf.GPT2Config(vocab_size=len(WORDS), n_embd=8, n_layer=1, n_head=1)),
        lambda: tokenizer(pad_token=None, padding_side="left"),
    ),
    "grey": (
        lambda: hf.ViTModel(hf.ViTConfig(**VISION, num_channels=1)),
        lambda: hf.ViTImageProcessorPil(size=8, image_mean=[0.5], image_std=[0.5]),
    ),
    "decoder classifier": (
        lambda **keys: hf.LlamaForSequenceClassification(hf.LlamaConfig(**TEXT, **keys)),
        tokenizer,
    ),
    "projected images": (
        lambda: hf.CLIPVisionModelWithProjection(hf.CLIPVisionConfig(**VISION, projection_dim=5)),
        image_processor,
    ),
    "projected texts": (
        lambda: hf.CLIPTextModelWithProjection(hf.CLIPTextConfig(**TEXT, projection_dim=5)),
        tokenizer,
    ),
    "resnet": (resnet, image_processor),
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
