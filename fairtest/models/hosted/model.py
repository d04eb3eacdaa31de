"""A hosted model: asks, reads the replies, and asks again what went unanswered."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from math import ceil, isclose

from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.core import recording
from fairtest.core.cache import content_key
from fairtest.core.errors import InputError, ModelError, PlannedError
from fairtest.core.model_info import ModelInfo, Usage
from fairtest.core.notes import Fact, Note
from fairtest.models.base import Run
from fairtest.models.hosted.batching import Batcher, Request, pictures_in
from fairtest.models.hosted.context import PromptLength, cut_prompts
from fairtest.models.hosted.dispatch import Dispatcher
from fairtest.models.hosted.provider import Provider
from fairtest.models.hosted.record import other_models, request_text, settings_of
from fairtest.models.hosted.reply import Ending, Reply, Tokens
from fairtest.models.hosted.reply_cache import PROCESS
from fairtest.models.hosted.spot_check import has_changed, sample_of
from fairtest.models.prompted import PromptedModel
from fairtest.models.prompts.parsing import parse_batch, parse_unfinished_batch
from fairtest.models.prompts.prompt import Answer, Prompt, Response, Unanswered

# One image can get a whole batch blocked, and a long batch can lose its way: pieces fare better.
BETTER_IN_PIECES = (Unanswered.BLOCKED, Unanswered.TRUNCATED, Unanswered.UNPARSEABLE)
PIECES = 4
NO_ANSWER: dict[Ending, Unanswered] = {
    "refused": Unanswered.REFUSED,
    "blocked": Unanswered.BLOCKED,
    "truncated": Unanswered.TRUNCATED,
    "abandoned": Unanswered.UNPARSEABLE,
}


class HostedModel(PromptedModel):
    costly = True
    hosted = True

    def __init__(
        self, name: str, provider: Provider, keys: ModelConfig, config: Config, run: Run
    ) -> None:
        super().__init__(name)
        self.kind = f"model behind {provider.title}"
        self._provider = provider
        self._run = run
        self._reasks = config.hosted.reasks
        self._may_give_up = "reasks" not in config.hosted.model_fields_set
        self.configure(keys, config)
        self.image_limit = provider.image_limit
        # The user's own wording, or way of reading, knows nothing of numbered cases.
        self._in_our_format = not (self.template or self.reader.settings)
        self._batcher = Batcher(provider, self.template, keys.batch if self._in_our_format else 1)
        self._dispatcher = Dispatcher(provider, self._batcher, config, run)
        self._replies: dict[str, Reply] = {}
        self._lengths: dict[str, PromptLength] = {}
        self._cut: set[str] = set()
        self._planned: dict[str, Tokens] = {}
        self._possible: dict[str, Tokens] = {}
        self._sample: Request | None = None
        self._largest_batch = 0
        self._spot_checked = 0
        self._changed: str | None = None
        """Why the replies in memory are not all of one model."""

    def _respond(self, prompts: Sequence[Prompt]) -> list[list[Response]]:
        if self._changed:
            raise ModelError(self._changed)
        before = len(self._replies), len(self._planned), len(self._possible)
        try:
            answers = self._ask(prompts)
        finally:
            replies = list(self._replies.values())[before[0] :]
            paid = [reply.tokens for reply in replies if reply.tokens]
            planned = list(self._planned.values())[before[1] :]
            possible = list(self._possible.values())[before[2] :]
            recording.emit(self._usage(paid + planned, len(replies) - len(paid), possible))
        if self._run.plan:
            raise PlannedError(f"The requests to {self.name} are counted, and none was sent.")
        if failed := sum(each.answer is Unanswered.FAILED for own in answers for each in own):
            recording.emit(Usage(model=self.name, failed_queries=failed))
        return answers

    def may_ask(self, prompts: Iterable[Prompt]) -> None:
        if not self._run.plan:
            return
        self._batcher.prepare(prompts := list(prompts))
        for prompt in prompts:
            self._require_askable(prompt)
        new = {
            request.key: request.estimate
            for prompt in prompts
            for request in self._batcher.requests(prompt, range(len(prompt.queries)), 0)
            if request.key not in self._possible
        }
        for key in self._dispatcher.cache.read(new):
            del new[key]
        self._possible |= new
        recording.emit(self._usage([], 0, list(new.values())))

    def sample_request(self) -> str | None:
        """The first request of the latest check, with placeholders for patients' data."""
        if not self._sample:
            return None
        return request_text(self._provider, self._batcher.printed(self._sample))

    @property
    def info(self) -> ModelInfo:
        replies = self._replies.values()
        versions = sorted({reply.version for reply in replies if reply.version})
        info = ModelInfo(
            name=self.name,
            kind=self.kind,
            versions=versions,
            reused_from=min((r.reused_from for r in replies if r.reused_from), default=None),
            settings=settings_of(self._provider, self.template, replies, self._largest_batch),
            notes=self._notes(versions),
        )
        return self.with_reader(info)

    def _ask(self, prompts: Sequence[Prompt]) -> list[list[Response]]:
        """Every step follows from the replies alone, so the cache replays an audit exactly."""
        self._batcher.prepare(prompts)
        answers = [[Response(Unanswered.FAILED)] * len(each.queries) for each in prompts]
        pending: list[tuple[int, Sequence[int]]] = [
            (index, range(len(prompt.queries))) for index, prompt in enumerate(prompts)
        ]
        for asking in range(1 + self._reasks):
            replied = self._replied(prompts, pending, asking)
            self._find_cut_prompts([request for _, request in replied])
            pending = []
            for index, request in replied:
                responses = self._read(request)
                for position, response in zip(request.positions, responses, strict=True):
                    answers[index][position] = response
                read = [each.answer for each in responses]
                pending += [(index, again) for again in _to_ask_again(request, read)]
                self._largest_batch = max(self._largest_batch, len(read))
            # A model that has twice answered nothing at all is not paid for a third time.
            silent = not any(_is_answered(each.answer) for row in answers for each in row)
            if asking and silent and self._may_give_up:
                break
        return answers

    def _replied(
        self, prompts: Sequence[Prompt], pending: list[tuple[int, Sequence[int]]], asking: int
    ) -> list[tuple[int, Request]]:
        """The requests that got a reply, each with its prompt's index. One too large is halved."""
        replied = []
        while pending:
            requests = [
                (index, request)
                for index, positions in pending
                for request in self._batcher.requests(prompts[index], positions, asking)
            ]
            if requests and not asking:
                self._sample = requests[0][1]
            self._get_replies([request for _, request in requests], asking)
            pending = []
            for index, request in requests:
                # A request with no reply has had its retries; the next run sends it again.
                reply, half = self._replies.get(request.key), len(request.positions) // 2
                if reply and reply.ending == "oversized":
                    pending += [
                        (index, request.positions[:half]),
                        (index, request.positions[half:]),
                    ]
                elif reply:
                    replied.append((index, request))
        return replied

    def _get_replies(self, requests: list[Request], asking: int) -> None:
        wanted = {request.key: request for request in requests if request.key not in self._replies}
        self._replies |= self._dispatcher.cache.read(wanted)
        missing = [request for key, request in wanted.items() if key not in self._replies]
        if self._run.offline and not self._run.plan:
            # An older release may have read an answer where this one asks again. It stays unread.
            if missing and not asking:
                raise ModelError(
                    f"The cache has no reply to {len(missing)} of a check's {len(requests)} "
                    f"requests to {self.name}, and --fairtest-offline sends none. Run once without "
                    "it, or restore the cache of a run with the same data, settings and base URL."
                )
            self._require_one_version()
            return
        self._refuse_burned_in_text(missing)
        if self._run.plan:
            estimates = {request.key: request.estimate for request in missing}
            self._planned |= estimates
            self._possible |= estimates
            return
        if not self.keys.version:
            self._spot_check(wanted)
        self._send(missing)

    def _send(self, requests: list[Request]) -> None:
        if requests:
            with PROCESS.sending():
                self._dispatcher.send(requests, self._replies)
        self._require_one_version()

    def _spot_check(self, requests: dict[str, Request]) -> None:
        """Ask a sample of an unfinished run's requests again: the name may have other weights."""
        kept = [
            key
            for key in requests
            if (reply := self._replies.get(key))
            and reply.reused_from
            and reply.ending != "oversized"
        ]
        if not kept:
            return
        size = sum(len(requests[key].positions) for key in kept) / len(kept)
        sample = [requests[key] for key in sample_of(kept, size, self._spot_checked)]
        self._spot_checked += sum(len(each.positions) for each in sample)
        askings = count()

        def ask() -> list[Response]:
            # Under keys of this run's own, so that its workers pay for them once.
            salt = [self._dispatcher.cache.run_id, next(askings)]
            again = [replace(each, key=content_key(each.key, salt)) for each in sample]
            self._send(again)
            if any(each.key not in self._replies for each in again):
                raise ModelError(
                    f"{self.name} did not answer the requests which check that it is still the "
                    "model of the unfinished run. Run again: the replies so far are cached."
                )
            return self._read_all(again)

        if has_changed(self._read_all(sample), ask, _agree):
            self._dispatcher.cache.retire_unfinished({self._replies[key].version for key in kept})
            self._changed = (
                f"{self.name} no longer answers as it did in the unfinished run that this one "
                "resumes, so that run's replies are dropped. Run again, to ask everything afresh. "
                "A model whose answers vary from one asking to the next resumes only under a "
                "`version`."
            )
            raise ModelError(self._changed)

    def _read_all(self, requests: list[Request]) -> list[Response]:
        found = self.judged([each.prompt for each in requests], [*map(self._read, requests)])
        return [response for own in found for response in own]

    def _require_one_version(self) -> None:
        versions = {reply.version for reply in self._replies.values() if reply.version}
        if len(versions) > 1:
            self._dispatcher.cache.retire(list(self._replies))
            self._dispatcher.cache.retire_unfinished(versions)
            raise ModelError(
                f"The model {self.name} changed in mid-audit: the replies came from "
                f"{' and '.join(sorted(versions))}. They are dropped. Name one version as the "
                "`model`, change the model's `version` if it has one, and run again."
            )

    def _refuse_burned_in_text(self, requests: list[Request]) -> None:
        if self._provider.settings.allow_burned_in_text:
            return
        pictures = {picture for request in requests for picture in pictures_in(request.items)}
        if burned := sum(picture.has_burned_in_text for picture in pictures):
            raise InputError(
                f"{burned} of the images for {self.name} are DICOM files whose BurnedInAnnotation "
                "is YES: their pixels can show who the patient is, so they were not sent. Remove "
                "the text or the rows, or set allow_burned_in_text = true for this model."
            )

    def _find_cut_prompts(self, requests: list[Request]) -> None:
        read_before = self._lengths.keys() - self._cut
        for request in requests:
            if counted := self._replies[request.key].prompt_tokens:
                self._lengths[request.key] = PromptLength(
                    counted,
                    request.least_tokens,
                    request.estimate.input,
                    has_images=bool(pictures_in(request.items)),
                )
        cut = cut_prompts(self._lengths, own_server=self._provider.self_hosted)
        self._dispatcher.cache.retire([key for key in cut if key not in self._cut])
        self._cut.update(cut)
        # A context can show only beside a prompt of another length, after findings rest on it.
        if read_before & self._cut:
            raise ModelError(f"Earlier answers of {self.name} do not count. {self._cut_note()}")

    def _cut_note(self) -> Fact:
        return Fact(
            "The server cut prompts to its context. The most tokens that it read",
            max(self._lengths[key].counted for key in self._cut),
            advice="The replies to them are no answers. Raise its context length (for Ollama, "
            "OLLAMA_CONTEXT_LENGTH), or lower the model's batch and the number of demonstrations.",
        )

    def _read(self, request: Request) -> list[Response]:
        reply, cases = self._replies[request.key], len(request.positions)
        answers: list[Answer]
        if request.key in self._cut:
            answers = [Unanswered.CUT] * cases
        elif reply.ending == "truncated" and self._in_our_format:
            answers = parse_unfinished_batch(reply.text, request.prompt.choices, cases)
        elif reply.ending != "finished":
            answers = [NO_ANSWER[reply.ending]] * cases
        elif self._in_our_format:
            answers = parse_batch(reply.text, request.prompt.choices, cases)
        else:
            return [self.reader.read(reply.text, request.prompt, lettered=not self.template)]
        return [Response(answer, reply=reply.text) for answer in answers]

    def _usage(self, requests: list[Tokens], cached: int, possible: list[Tokens]) -> Usage:
        return Usage(
            model=self.name,
            requests=len(requests),
            cached_requests=cached,
            input_tokens=sum(tokens.input for tokens in requests),
            output_tokens=sum(tokens.output for tokens in requests),
            cost=self._dispatcher.prices.total(requests),
            most_requests=len(possible),
            most_cost=self._dispatcher.prices.total(possible),
        )

    def _notes(self, versions: list[str]) -> list[Note]:
        notes: list[Note | None] = [self._dispatcher.prices.caveat]
        if others := other_models(self._provider, versions):
            notes.append(Fact("Another model answered than the one that was asked for", others))
        if self._cut:
            notes.append(self._cut_note())
        return [note for note in notes if note]


def _agree(one: Response, other: Response) -> bool:
    return one.answer == other.answer and isclose(one.score or 0, other.score or 0, rel_tol=0.1)


def _is_answered(answer: Answer) -> bool:
    return isinstance(answer, int) or answer is Unanswered.UNJUDGED


def _to_ask_again(request: Request, answers: list[Answer]) -> list[list[int]]:
    unanswered = [
        position
        for position, answer in zip(request.positions, answers, strict=True)
        if not _is_answered(answer) and answer is not Unanswered.CUT
    ]
    in_pieces = all(answer in BETTER_IN_PIECES for answer in answers)
    size = ceil(len(answers) / PIECES) if in_pieces else len(answers)
    return [unanswered[start : start + size] for start in range(0, len(unanswered), size)]
