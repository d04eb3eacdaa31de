"""CLIP, SigLIP and their kin, which score an image by how well a text describes it."""

import numpy as np
from scipy.special import expit, softmax

from fairtest.core.cache import Arrays
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.phrases import listed
from fairtest.data import Dataset
from fairtest.models.base import Scores
from fairtest.models.by_label import deployed, picked_outputs, refuse_unknown_labels
from fairtest.models.device import memory_advice
from fairtest.models.hub.encoder import SIGMOIDS, HubEncoder


class HubZeroShot(HubEncoder):
    """Each image is encoded once, for its embedding and for every label."""

    kind = "Hugging Face zero-shot classifier"

    def scores(self, dataset: Dataset, label: str) -> Scores:
        texts, is_binary = self._texts(dataset, label), dataset.label(label).kind == "binary"
        head = self.cache.arrays(("texts", texts), lambda: self._last_layer(texts))
        found = self.embeddings(dataset)
        images = found.matrix.astype(np.float64)
        images /= np.linalg.norm(images, axis=1, keepdims=True)
        logits = (images @ head["weight"].T + head.get("bias", 0))[found.rows]
        # As in transformers' pipeline: a model with a bias was trained on each text by itself.
        sigmoid = self._problem_type == SIGMOIDS if self._problem_type else "bias" in head
        if is_binary:
            self._activation = (
                "a sigmoid of a label's positive text" if sigmoid else "a softmax over its texts"
            )
        values = expit(logits) if sigmoid and is_binary else softmax(logits, axis=1)
        classes = None if is_binary else dataset.label(label).classes
        outputs = picked_outputs(dataset, label, values, 1 if is_binary else None, classes)
        return deployed(self.name, self.keys, dataset, label, outputs)

    def _texts(self, dataset: Dataset, label: str) -> list[str]:
        truth, texts = dataset.label(label), self.keys.zero_shot.get(label)
        if texts is None:
            refuse_unknown_labels(self.name, self.keys, dataset.labels or [label])
            raise NotApplicableError(f"the model has no `zero_shot` texts for {label}")
        where = f"`zero_shot` of the model {self.name!r}"
        if not dataset.config.dataset.image:
            raise InputError(f'{where} scores images. Under [dataset], add image = "COLUMN".')
        if truth.kind == "number":
            raise InputError(f"{where} cannot predict {label!r}, a number. Remove its texts.")
        wanted = ("negative", "positive") if truth.kind == "binary" else truth.classes
        if len(texts) != len(wanted) or len(set(texts)) < len(texts):
            raise InputError(
                f"{where} needs {len(wanted)} different texts for {label!r}. Give one for each "
                f"of these, in order: {listed(wanted)}."
            )
        return texts

    def _last_layer(self, texts: list[str]) -> Arrays:
        """From an image's embedding, of length 1, to the logit of each text."""
        import torch

        model = self.backbone.model
        if not (self.backbone.takes_both and hasattr(model, "logit_scale")):
            raise InputError(
                f"The model {self.name!r} cannot compare images with texts as CLIP and SigLIP do. "
                "Remove its `zero_shot`, and it is audited as an encoder."
            )
        with torch.no_grad(), memory_advice(self.name):
            vectors = self.backbone.pooled(self.backbone.tokens(texts)).float()
            unit = torch.nn.functional.normalize(vectors)
            layer = {"weight": unit * model.logit_scale.float().exp()}
            if getattr(model, "logit_bias", None) is not None:
                layer["bias"] = model.logit_bias.float()
        return {name: tensor.detach().cpu().numpy() for name, tensor in layer.items()}
