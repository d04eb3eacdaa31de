"""Finds a checkpoint, tells what kind of model it holds, and loads its parts."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fairtest.config import Config
from fairtest.core.cache import content_key
from fairtest.core.errors import FairtestError, InputError, ModelError, missing_extra, unknown
from fairtest.models.device import best_device, device_for, require_torch

CHAT_ARCHITECTURES = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration", "ImageTextToText")
CLASSIFIER_LOADERS = {
    "ForImageClassification": "AutoModelForImageClassification",
    "ForSequenceClassification": "AutoModelForSequenceClassification",
}
BARE_ENCODERS = ("Model", "ModelWithProjection", "Encoder")
# Tiles would turn one image into a thousand tokens, and leave no room for demonstrations.
PROCESSOR_DEFAULTS = {"do_image_splitting": False}
LONGEST_REASON = 300
VISION_PACKAGES = ("torchvision", "timm")


class Checkpoint:
    """One commit of a repository, or a folder. Finding it imports neither torch nor transformers.

    With `any_commit`, a copy that is already on this machine will do, and the Hub is not asked.
    """

    def __init__(
        self,
        target: str,
        revision: str | None,
        config: Config,
        *,
        offline: bool = False,
        any_commit: bool = False,
    ) -> None:
        require_torch(f"The model {target}", "transformers")
        self.target = target
        self._offline = offline
        self._source = target.removeprefix("hf:")
        self._commit = None
        places = (config.path(self._source), Path(self._source).absolute()) if self._source else ()
        if folder := next(filter(Path.is_dir, places), None):
            if revision:
                raise InputError(f"{target} is a folder, which has no `revision`. Remove the key.")
            self._source = str(folder)
            file = folder / "config.json"
        else:
            file = self._download_config(revision, any_commit)
            self._commit = file.parent.name
        try:
            self.config: dict[str, Any] = dict(json.loads(file.read_bytes()))
        except (OSError, ValueError, TypeError):
            raise InputError(
                f"{target} has no readable config.json. Name a folder that save_pretrained() wrote."
            ) from None
        self.architecture: str = (self.config.get("architectures") or [""])[0]
        self._stamps = self._stamps_now()

    @property
    def is_chat(self) -> bool:
        return self.architecture.endswith(CHAT_ARCHITECTURES)

    @property
    def classifier_loader(self) -> str | None:
        """The transformers class that loads this classifier; None for another kind of model."""
        loaders = CLASSIFIER_LOADERS.items()
        return next((name for task, name in loaders if task in self.architecture), None)

    @property
    def encoder_loader(self) -> str:
        """The class that it names, but without a decoder or a task's head.

        AutoModel would drop a projection, and add T5's decoder.
        """
        if self.architecture.endswith("T5Model"):
            return "AutoModelForTextEncoding"
        return self.architecture if self.architecture.endswith(BARE_ENCODERS) else "AutoModel"

    @property
    def reads_images(self) -> bool:
        return self.is_timm or not {"vision_config", "num_channels"}.isdisjoint(self.config)

    @property
    def is_timm(self) -> bool:
        return "pretrained_cfg" in self.config

    @property
    def channels(self) -> int:
        """Of the images that it reads."""
        of_timm = self.config.get("pretrained_cfg", {}).get("input_size", [3])[0]
        return int(self.config.get("num_channels", of_timm))

    @property
    def classes(self) -> list[str]:
        """A classifier's outputs, as transformers names them."""
        if names := self.config.get("id2label"):
            return [str(names[index]) for index in sorted(names, key=int)]
        if names := self.config.get("label_names"):  # timm's keys
            return [*map(str, names)]
        # save_pretrained() leaves out the default of two classes.
        count = self.config.get("num_classes") or self.config.get("num_labels") or 2
        return [f"LABEL_{index}" for index in range(count)]

    @cached_property
    def version(self) -> str:
        """The commit, or a hash of the folder's files."""
        if self._commit:
            return self._commit
        digests = {}
        self.require_unchanged()
        for path in self._files():
            with path.open("rb") as file:
                digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
        return content_key(digests)[:40]

    @cached_property
    def identity(self) -> list[str]:
        """All that its outputs depend on, besides the inputs and the model's keys."""
        found = [self.version, best_device().type]
        # Where torchvision is installed, it resizes the images in place of Pillow.
        for package in ("torch", "transformers", *VISION_PACKAGES):
            with suppress(PackageNotFoundError):
                found.append(f"{package} {version(package)}")
        return found

    def require_unchanged(self) -> None:
        """So that the outputs of one set of weights never go by the hash of another."""
        if self._stamps_now() != self._stamps:
            raise ModelError(
                f"The files of {self.target} have changed since it was loaded. Run the audit "
                "again or, in Python, call load_model again."
            )

    def load(self, loader: str, **arguments: Any) -> Any:
        """A tokenizer, processor or model, by the name of its transformers Auto class."""
        import transformers

        self.require_unchanged()
        with self._explained(), _quiet():
            return getattr(transformers, loader).from_pretrained(
                self._source,
                revision=self._commit,
                local_files_only=self._offline,
                trust_remote_code=False,
                **arguments,
            )

    def load_processor(self, loader: str, options: Mapping[str, Any]) -> Any:
        """A processor, with `options` in place of its image settings."""
        processor = self.load(loader)
        of_images = getattr(processor, "image_processor", processor)
        known = of_images.data_config if self.is_timm else of_images.to_dict()
        for key in options:
            if key not in known:
                raise unknown("option", key, known, f"the image processor of {self.target}")
        changes = {key: value for key, value in PROCESSOR_DEFAULTS.items() if key in known}
        changes |= options
        if changes and self.is_timm:  # its processor reads nothing else
            return type(processor)(self.config["pretrained_cfg"] | changes)
        return self.load(loader, **changes) if changes else processor

    def load_model(self, loader: str) -> tuple[Any, bool]:
        """The model, ready to run, and whether the checkpoint lacks the weights of its pooler."""
        import transformers

        device = best_device()
        changes = {}
        if self.is_timm and (given := self.config.get("model_args")):
            # timm saves this one among them, and transformers passes it a second time.
            changes["model_args"] = {key: given[key] for key in given if key != "num_classes"}
        model, report = self.load(
            loader if hasattr(transformers, loader) else "AutoModel",  # a user's own subclass
            **changes,
            use_safetensors=True,  # the other format is a pickle
            dtype="float32" if device.type == "cpu" else "auto",
            output_loading_info=True,
        )
        missing = sorted(report["missing_keys"])
        needed = [key for key in missing if not key.startswith("pooler.")]
        if needed:
            raise InputError(
                f"{self.target} has no weights for {len(needed)} of its parameters, such as "
                f"{needed[0]}, so they would be random. Save the whole model again."
            )
        return model.to(device_for(model)).eval(), bool(missing)

    def _files(self) -> list[Path]:
        return [] if self._commit else sorted(filter(Path.is_file, Path(self._source).iterdir()))

    def _stamps_now(self) -> list[tuple[str, int, int]]:
        return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in self._files()]

    def _download_config(self, revision: str | None, any_commit: bool) -> Path:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import EntryNotFoundError

        try:
            here = try_to_load_from_cache(self._source, "config.json", revision=revision)
            if any_commit and isinstance(here, str):
                return Path(here)
            return Path(
                hf_hub_download(
                    self._source, "config.json", revision=revision, local_files_only=self._offline
                )
            )
        except (OSError, ValueError, EntryNotFoundError):
            at = f" at the revision {revision!r}" if revision else ""
            fix = (
                "It is not on this machine yet, and the run is offline."
                if self._offline
                else "Check the spelling (hf:OWNER/NAME or hf:FOLDER) and the network; "
                "for a private or gated model, set HF_TOKEN."
            )
            raise InputError(
                f"Cannot find the model {self.target}{at}: it is no folder, and the Hugging Face "
                f"Hub did not give it. {fix}"
            ) from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except FairtestError:
            raise
        except Exception as error:  # transformers and safetensors raise a dozen kinds
            lacking = [name for name in VISION_PACKAGES if not find_spec(name)]
            if any(name in str(error).lower() for name in lacking):
                raise missing_extra(f"The model {self.target}", "vision") from None
            reason = " ".join(str(error).split())[:LONGEST_REASON].rstrip(".")
            raise InputError(
                f"Cannot load {self.target}: {reason}. fairtest loads safetensors weights and runs "
                "no code from a repository; load any other model in a python:module:factory."
            ) from error


@contextmanager
def _quiet() -> Iterator[None]:
    """Keep the bars of transformers out of logs."""
    from transformers.utils import logging

    shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        if shown:
            logging.enable_progress_bar()  # type: ignore[no-untyped-call]
