"""A chat model's logits for the token that follows a prompt.

The plain way reads the whole prompt for each query. The quick way encodes each image once, and
reads the demonstrations once into a KV cache. It assumes things that not every architecture
grants, so it is used only after it has given the plain way's logits on a short prompt.
"""

import copy
import warnings
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from fairtest.config.models import ModelConfig
from fairtest.data import Item, Picture
from fairtest.errors import FairtestError, InputError
from fairtest.icl.prompt import Demonstration, Prompt
from fairtest.models.hub.checkpoint import Checkpoint
from fairtest.models.hub.conversation import Conversation
from fairtest.models.output_cache import OutputCache

Token = int | Picture
"""A picture stands for all the tokens that the processor turns it into."""


class NextToken:
    def __init__(self, checkpoint: Checkpoint, keys: ModelConfig, features: OutputCache) -> None:
        self._target = checkpoint.target
        self._features = features
        self._sees = "vision_config" in checkpoint.config
        if self._sees:
            self._processor = checkpoint.load_processor("AutoProcessor", keys.options)
        elif keys.options:
            raise InputError(f"{self._target} reads texts only, so it takes no `options`.")
        else:
            self._processor = checkpoint.load("AutoTokenizer")
        self._conversation = Conversation(self._processor, keys.system)
        loader = "AutoModelForImageTextToText" if self._sees else "AutoModelForCausalLM"
        self._model, _ = checkpoint.load_model(loader)
        self._image_lengths: dict[str, int] = {}
        self._prefix: tuple[list[Token], Any] = ([], None)
        self._quick_agrees: dict[bool, bool] = {}

    def choice_probabilities(self, prompt: Prompt, query: Item) -> NDArray[np.float64]:
        self._refuse_unreadable(prompt, query)
        choice_ids = self._conversation.choice_ids(prompt.choices)
        way = self.quick_logits if self.quick_way_agrees(prompt, query) else self.plain_logits
        probabilities = way(prompt, query).double().softmax(0).numpy()
        return np.array([probabilities[ids].sum() for ids in choice_ids])

    @torch.no_grad()
    def plain_logits(self, prompt: Prompt, query: Item) -> torch.Tensor:
        images = [picture.load().convert("RGB") for picture in _pictures(prompt, query)]
        batch = self._processor(
            text=self._conversation.text(prompt, query),
            **({"images": images} if images else {}),
            add_special_tokens=not self._conversation.has_template,
            return_tensors="pt",
        )
        batch = batch.to(self._model.dtype) if images else batch
        return _last(self._model(**batch.to(self._model.device), logits_to_keep=1, use_cache=False))

    @torch.no_grad()
    def quick_logits(self, prompt: Prompt, query: Item) -> torch.Tensor:
        tokens = self._tokens(prompt, query)
        # Tokens can merge across the seam, so the shared part is found by comparing them.
        pairs = enumerate(zip(tokens[:-1], self._tokens(prompt, ""), strict=False))
        shared = next((at for at, (mine, other) in pairs if mine != other), 0)
        if self._prefix[0] != tokens[:shared]:
            self._prefix = ([], None)  # frees the last cache before the next is built
            self._prefix = (tokens[:shared], self._read(tokens[:shared]).cache if shared else None)
        # Reading adds to a cache, and not every kind of cache can be cut back.
        return _last(self._read(tokens[shared:], copy.deepcopy(self._prefix[1])))

    def quick_way_agrees(self, prompt: Prompt, query: Item) -> bool:
        pictured = isinstance(query, Picture)
        if pictured not in self._quick_agrees:
            item = query if pictured else "A short text."
            trial = replace(prompt, demonstrations=(Demonstration(item, 0),))
            plain = self.plain_logits(trial, item)
            try:
                quick = self.quick_logits(trial, item)
            except (FairtestError, torch.OutOfMemoryError):
                raise
            except (AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError):
                quick = torch.full_like(plain, torch.nan)
            rounding = max(1e-4, 2 * torch.finfo(self._model.dtype).eps) * plain.abs().max()
            self._quick_agrees[pictured] = bool((quick - plain).abs().max() <= rounding)
            if not self._quick_agrees[pictured]:
                warnings.warn(
                    f"{self._target} gives other logits when its demonstrations are reused, so "
                    "each query reads the whole prompt. The answers are right, but slow.",
                    stacklevel=2,
                )
        return self._quick_agrees[pictured]

    def _refuse_unreadable(self, prompt: Prompt, query: Item) -> None:
        if not self._sees and _pictures(prompt, query):
            raise InputError(
                f"{self._target} reads texts only, and the dataset holds images. "
                "Choose a vision-language model."
            )
        length = sum(
            1 if isinstance(token, int) else self._image_length(token)
            for token in self._tokens(prompt, query)
        )
        window = getattr(self._model.config.get_text_config(), "max_position_embeddings", None)
        if window and length > window:
            shots = len(prompt.demonstrations)
            fitting = (shots + 1) * window // length - 1
            fix = (
                f"Lower `demonstrations` and `shots` in [few_shot] to about {fitting}."
                if fitting > 0
                else "Use shorter inputs, or a model with a longer window."
            )
            raise InputError(
                f"A prompt with {shots} demonstrations takes {length:,} tokens, and the context "
                f"window of {self._target} holds {window:,}. {fix}"
            )

    def _tokens(self, prompt: Prompt, query: Item) -> list[Token]:
        pictures, tokenizer = _pictures(prompt, query), self._conversation.tokenizer
        text = self._conversation.text(prompt, query)
        ids = tokenizer.encode(
            text, add_special_tokens=not self._conversation.has_template, verbose=False
        )
        if not pictures:
            return list(ids)
        mark = tokenizer.convert_tokens_to_ids(self._processor.image_token)
        if ids.count(mark) != len(pictures):
            raise InputError(
                f"A prompt for {self._target} has {len(pictures)} images and {ids.count(mark)} "
                f"marks for them. Remove {self._processor.image_token} from the question, or wrap "
                "the model in a python:module:factory."
            )
        waiting = iter(pictures)
        return [next(waiting) if token == mark else token for token in ids]

    def _read(self, tokens: list[Token], cache: Any = None) -> Any:
        pieces = []
        for is_text, run in groupby(tokens, lambda token: isinstance(token, int)):
            if is_text:
                pieces.append(self._embed(torch.tensor(list(run))))
            else:
                pieces += [self._image_vectors(p) for p in run if isinstance(p, Picture)]
        vectors = torch.cat(pieces)[None]
        return self._model(inputs_embeds=vectors, cache=cache, use_cache=True, logits_to_keep=1)

    def _embed(self, ids: torch.Tensor) -> torch.Tensor:
        vectors: torch.Tensor = self._model.get_input_embeddings()(ids.to(self._model.device))
        return vectors

    def _image_vectors(self, picture: Picture) -> torch.Tensor:
        """The input vectors of all the tokens that stand for a picture."""

        def encode(_: list[int]) -> list[NDArray[np.float32]]:
            batch = self._process(picture).to(self._model.dtype).to(self._model.device)
            pixels = {key: value for key, value in batch.items() if key.startswith(("pixel", "im"))}
            features = self._model.get_image_features(**pixels, return_dict=True).pooler_output
            ids = batch["input_ids"][0]
            vectors = self._embed(ids)
            vectors[ids == self._model.config.image_token_id] = torch.cat(list(features))
            return [vectors.float().cpu().numpy()]

        [vectors] = self._features.outputs([picture.digest], encode, batch_size=1)
        return torch.tensor(vectors).to(self._model.device, self._model.dtype)

    def _image_length(self, picture: Picture) -> int:
        if picture.digest not in self._image_lengths:
            self._image_lengths[picture.digest] = self._process(picture)["input_ids"].shape[1]
        return self._image_lengths[picture.digest]

    def _process(self, picture: Picture) -> Any:
        return self._processor(
            text=self._processor.image_token,
            images=[picture.load().convert("RGB")],
            add_special_tokens=False,
            return_tensors="pt",
        )


def _pictures(prompt: Prompt, query: Item) -> list[Picture]:
    items = [*(shown.item for shown in prompt.demonstrations), query]
    return [item for item in items if isinstance(item, Picture)]


def _last(output: Any) -> torch.Tensor:
    logits: torch.Tensor = output.logits[0, -1].float().cpu()
    return logits
