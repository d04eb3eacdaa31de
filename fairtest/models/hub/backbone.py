"""A checkpoint's network, from a batch of images or texts to a vector for each."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from fairtest.core.errors import InputError
from fairtest.models.batched import Input, image_of, views_of
from fairtest.models.hub.checkpoint import Checkpoint

NO_LIMIT = 10**9  # a tokenizer without a limit gives a huge one


class Backbone:
    """Its parts are loaded when they are first needed."""

    def __init__(
        self, name: str, checkpoint: Checkpoint, options: Mapping[str, Any], loader: str
    ) -> None:
        self._name, self._checkpoint, self._options = name, checkpoint, options
        self._loader = loader

    @property
    def model(self) -> Any:
        return self._loaded[0]

    @property
    def takes_both(self) -> bool:
        """Whether it puts images and texts in one space, as CLIP does."""
        return all(hasattr(self.model, f"get_{each}_features") for each in ("image", "text"))

    @property
    def pads_safely(self) -> bool:
        """Whether a classifier reads a padded text as it does the text alone.

        A decoder looks for the last token that is not its config's padding, and a model that
        pads on the left takes the last token of all.
        """
        tokenizer, config = self._tokenizer, self.model.config.get_text_config()
        own = getattr(config, "pad_token_id", None)
        return bool(tokenizer.padding_side == "right" and tokenizer.pad_token_id == own)

    def over_views(self, run: Callable[[Any], Any], inputs: list[Input]) -> Any:
        """`run` of the inputs' batch, and for a case of several views the mean over them."""
        import torch

        cases = [views_of(each) for each in inputs]
        outputs = run(self.batch([view for case in cases for view in case]))
        if len(outputs) == len(inputs):
            return outputs
        return torch.stack([own.mean(0) for own in outputs.split([*map(len, cases)])])

    def batch(self, inputs: list[Input]) -> Any:
        """The tensors that the model takes. Of an image with a text, the one that it can read."""
        model = self.model
        mode = "L" if self._checkpoint.channels == 1 else "RGB"
        images = [image.convert(mode) for image in map(image_of, inputs) if image]
        lasts = [each[1] if isinstance(each, tuple) else each for each in inputs]
        texts = [text for text in lasts if isinstance(text, str)]
        if images and (self.takes_both or model.main_input_name == "pixel_values"):
            batch = self._image_processor(images=images, return_tensors="pt")
            return batch.to(model.dtype).to(model.device)
        if texts and (self.takes_both or model.main_input_name == "input_ids"):
            if self._options:
                raise InputError(f"The model {self._name!r} reads texts, so it takes no `options`.")
            return self.tokens(texts)
        raise InputError(
            f"The model {self._name!r} cannot read {'images' if images else 'texts'}, "
            "which is what the dataset holds. Choose a model that can."
        )

    def tokens(self, texts: list[str]) -> Any:
        return self._tokenizer(
            texts,
            # SigLIP pools the last position, so its outputs would follow the longest text.
            padding="max_length" if self.takes_both else True,
            padding_side="right",  # on the left, it would move the text's positions
            truncation=True,
            max_length=self._longest_text,
            return_tensors="pt",
        ).to(self.model.device)

    def pooled(self, batch: Any) -> Any:
        model, untrained_pooler = self._loaded
        images = "pixel_values" in batch
        if project := getattr(model, "get_image_features" if images else "get_text_features", None):
            return project(**batch).pooler_output
        output = model(**batch, **_every_patch_in_order(model, batch))
        for projected in ("image_embeds", "text_embeds"):
            if output.get(projected) is not None:
                return output[projected]
        if "last_hidden_state" not in output:
            return output.pooler_output
        if not images:
            real = batch["attention_mask"].unsqueeze(-1)
            return (output.last_hidden_state.float() * real).sum(1) / real.sum(1).clamp(min=1)
        if output.get("pooler_output") is not None and not untrained_pooler:
            return output.pooler_output.flatten(1)
        states = output.last_hidden_state
        if states.ndim == 4:
            return states.mean((2, 3))
        has_class_token = any(name.endswith("cls_token") for name, _ in model.named_parameters())
        return states[:, 0] if has_class_token else states.mean(1)

    @cached_property
    def _loaded(self) -> tuple[Any, bool]:
        return self._checkpoint.load_model(self._loader)

    @cached_property
    def _image_processor(self) -> Any:
        return self._checkpoint.load_processor("AutoImageProcessor", self._options)

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = self._checkpoint.load("AutoTokenizer")
        if tokenizer.pad_token is None:  # any will do, since padding is masked
            tokenizer.pad_token = tokenizer.convert_ids_to_tokens(0)
        return tokenizer

    @cached_property
    def _longest_text(self) -> int | None:
        positions = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        limits = [self._tokenizer.model_max_length, positions or 0]
        # RoBERTa and its kin count positions from the one after their padding's.
        limits += [
            table.num_embeddings - table.padding_idx - 1
            for name, table in self.model.named_modules()
            if name.endswith("position_embeddings")
            and getattr(table, "padding_idx", None) is not None
        ]
        return min((limit for limit in limits if 0 < limit < NO_LIMIT), default=None)


def _every_patch_in_order(model: Any, batch: Any) -> dict[str, Any]:
    """ViT-MAE shuffles its patches by a random `noise` and hides most, even in eval mode."""
    if model.config.model_type != "vit_mae":
        return {}
    import torch

    model.config.mask_ratio = 0.0
    order = torch.arange(model.embeddings.patch_embeddings.num_patches, device=model.device)
    return {"noise": order.expand(len(batch["pixel_values"]), -1)}
