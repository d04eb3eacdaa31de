"""A chat model's logits for the token that follows a prompt, and its likeliest reply.

The plain way reads the whole prompt for each query. The quick way encodes each image once, and
reads the demonstrations once into a KV cache. It assumes things that not every architecture
grants, so it is used only after it has given the plain way's logits on a short prompt.
"""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, groupby
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from fairtest.config.models import ModelConfig
from fairtest.core.errors import FairtestError, InputError, ModelError
from fairtest.core.progress import say
from fairtest.data import Item, Picture, parts_of
from fairtest.models.hub.checkpoint import Checkpoint
from fairtest.models.hub.conversation import Conversation
from fairtest.models.output_cache import OutputCache
from fairtest.models.prompts.prompt import Demonstration, Prompt
from fairtest.models.prompts.template import Template

Token = int | Picture
"""A picture stands for all the tokens that the processor turns it into."""

ROUNDING = 1e-4
"""How far the two ways' logits may differ in float32, as a share of the largest."""
SHORT_TEXT = "A short text."


class NextToken:
    def __init__(
        self,
        checkpoint: Checkpoint,
        keys: ModelConfig,
        template: Template | None,
        features: OutputCache,
    ) -> None:
        self._target = checkpoint.target
        self._features: OutputCache | None = features
        self._is_templated = template is not None
        self._sees = "vision_config" in checkpoint.config
        if self._sees:
            self._processor = checkpoint.load_processor("AutoProcessor", keys.options)
        elif keys.options:
            raise InputError(f"{self._target} reads texts only, so it takes no `options`.")
        else:
            self._processor = checkpoint.load("AutoTokenizer")
        self._conversation = Conversation(self._processor, keys.system, template)
        loader = "AutoModelForImageTextToText" if self._sees else "AutoModelForCausalLM"
        self._model, _ = checkpoint.load_model(loader)
        self._image_lengths: dict[str, int] = {}
        self._prefix: tuple[list[Token], Any] = ([], None)
        self._quick_agrees: dict[tuple[type, int], bool] = {}

    def choice_probabilities(self, prompt: Prompt, query: Item) -> NDArray[np.float64]:
        if self._conversation.open_thinking:
            raise InputError(
                f"{self._target} begins each reply by thinking, so its next token is no answer. "
                "Give it a `template`, under which its whole reply is read."
            )
        self._room_after(prompt, query)
        choice_ids = self._conversation.choice_ids(prompt.choices)
        way = self.quick_logits if self.quick_way_agrees(prompt, query) else self.plain_logits
        probabilities = way(prompt, query).double().softmax(0).numpy()
        return np.array([probabilities[ids].sum() for ids in choice_ids])

    @torch.no_grad()
    def reply(self, prompt: Prompt, query: Item, longest: int) -> str | None:
        """The likeliest token at each step, up to the model's end. None if that does not come."""
        longest = min(longest, self._room_after(prompt, query) or longest)
        tokenizer, stops = self._conversation.tokenizer, self._model.generation_config.eos_token_id
        stops = {*(stops if isinstance(stops, list) else [stops]), tokenizer.eos_token_id} - {None}
        if self.quick_way_agrees(prompt, query):
            output = self._quick(prompt, query)
            ids = [int(self._last(output).argmax())]
            while ids[-1] not in stops and len(ids) < longest:
                output = self._read([ids[-1]], output.cache)
                ids.append(int(self._last(output).argmax()))
        else:
            batch = self.plain_batch(prompt, query)
            greedy = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0}
            ends = {"max_new_tokens": longest, "eos_token_id": sorted(stops) or None}
            written = self._model.generate(**batch, **greedy, **ends)
            ids = written[0, batch["input_ids"].shape[1] :].tolist()
        # With its special tokens, since they mark where thinking ends.
        text = self._conversation.open_thinking + str(tokenizer.decode(ids[:-1]))
        return text if ids[-1] in stops else None

    def plain_batch(self, prompt: Prompt, query: Item) -> Any:
        """The tensors that the processor's own apply_chat_template would make."""
        pictures = self._conversation.pictures(prompt, query)
        text = self._conversation.text(prompt, query)
        batch = self._processor(
            text=text,
            **({"images": [each.load().convert("RGB") for each in pictures]} if pictures else {}),
            **(
                {}
                if self._conversation.adds_special_tokens(text)
                else {"add_special_tokens": False}
            ),
            return_tensors="pt",
        )
        return (batch.to(self._model.dtype) if pictures else batch).to(self._model.device)

    @torch.no_grad()
    def plain_logits(self, prompt: Prompt, query: Item) -> torch.Tensor:
        batch = self.plain_batch(prompt, query)
        return self._last(self._model(**batch, logits_to_keep=1, use_cache=False))

    @torch.no_grad()
    def quick_logits(self, prompt: Prompt, query: Item) -> torch.Tensor:
        return self._last(self._quick(prompt, query))

    def quick_way_agrees(self, prompt: Prompt, query: Item) -> bool:
        kind = (type(query), len(parts_of(query)))
        if kind not in self._quick_agrees:
            self._quick_agrees[kind] = self._try_quick_way(prompt, query)
            if not self._quick_agrees[kind]:
                say(
                    f"{self._target} gives other logits when its demonstrations are reused, or "
                    "there is no memory to compare them, so each query reads the whole prompt. "
                    "The answers are right, but slow."
                )
        return self._quick_agrees[kind]

    def _try_quick_way(self, prompt: Prompt, query: Item) -> bool:
        if not self._is_templated:  # a template may count on its number of examples
            query = SHORT_TEXT if isinstance(query, str) else query
            if not isinstance(query, str | Picture) and query.text:
                query = replace(query, text=SHORT_TEXT)
            prompt = replace(prompt, demonstrations=(Demonstration(query, 0),))
        try:
            with self._in_float32():
                plain = self.plain_logits(prompt, query)
                quick = self.quick_logits(prompt, query)
        except FairtestError:
            raise
        except (AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError):
            return False
        return bool((quick - plain).abs().max() <= ROUNDING * plain.abs().max())

    @contextmanager
    def _in_float32(self) -> Iterator[None]:
        """In 16 bits, rounding is as large as what a wrong shortcut does."""
        tensors = chain(self._model.parameters(), self._model.buffers())
        narrow = [(t, t.dtype) for t in tensors if t.dtype in (torch.bfloat16, torch.float16)]
        features, self._prefix = self._features, ([], None)
        try:
            self._features = None if narrow else features
            for tensor, _ in narrow:
                tensor.data = tensor.data.float()
            yield
        finally:
            self._features, self._prefix = features, ([], None)
            for tensor, dtype in narrow:
                tensor.data = tensor.data.to(dtype)

    def _quick(self, prompt: Prompt, query: Item) -> Any:
        tokens = self._tokens(prompt, query)
        # Tokens can merge across the seam, so the shared part is found by comparing them.
        pairs = enumerate(zip(tokens[:-1], self._tokens(prompt, "?"), strict=False))
        shared = next((at for at, (mine, other) in pairs if mine != other), 0)
        if self._prefix[0] != tokens[:shared]:
            self._prefix = ([], None)  # frees the last cache before the next is built
            self._prefix = (tokens[:shared], self._read(tokens[:shared]).cache if shared else None)
        # Reading adds to a cache, and not every kind of cache can be cut back.
        return self._read(tokens[shared:], copy.deepcopy(self._prefix[1]))

    def _last(self, output: Any) -> torch.Tensor:
        logits: torch.Tensor = output.logits[0, -1].float().cpu()
        if not logits.max().isfinite():
            raise ModelError(f"The model {self._target} gave NaN. Check its weights and dtype.")
        return logits

    def _room_after(self, prompt: Prompt, query: Item) -> int | None:
        """The tokens that the context window has left. Raises if the model cannot read it all."""
        if not self._sees and self._conversation.pictures(prompt, query):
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
        return window - length + 1 if window else None

    def _tokens(self, prompt: Prompt, query: Item) -> list[Token]:
        pictures, tokenizer = (
            self._conversation.pictures(prompt, query),
            self._conversation.tokenizer,
        )
        text = self._conversation.text(prompt, query)
        ids = tokenizer.encode(
            text, add_special_tokens=self._conversation.adds_special_tokens(text), verbose=False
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

        cache = self._features
        [vectors] = cache.outputs("images", [picture.digest], encode) if cache else encode([])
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
