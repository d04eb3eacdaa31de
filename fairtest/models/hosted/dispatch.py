"""Sends requests side by side, each once, within the budget, and stores what comes back."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from threading import Event, Lock

from fairtest.config import Config
from fairtest.core.errors import ModelError
from fairtest.core.progress import progress, say
from fairtest.models.base import Run
from fairtest.models.hosted.batching import Batcher, Request
from fairtest.models.hosted.budget import Budget, OverBudgetError
from fairtest.models.hosted.failures import Kind, RequestError
from fairtest.models.hosted.prices import Prices
from fairtest.models.hosted.provider import Provider, UserTurn
from fairtest.models.hosted.reply import Reply, Tokens
from fairtest.models.hosted.reply_cache import ReplyCache
from fairtest.models.hosted.retry import Retrier, ServiceDownError, StoppedError

# Covers the premium on writing to a prompt cache, and an estimate that is somewhat low.
INPUT_MARGIN = 1.5


_senders: list[int] = []
_senders_lock = Lock()


@contextmanager
def _without_logging() -> Iterator[None]:
    """SDKs and the libraries under them log whole requests, each under a logger of its own."""
    with _senders_lock:
        _senders.append(logging.root.manager.disable)
        logging.disable()
    try:
        yield
    finally:
        with _senders_lock:
            logging.disable(_senders.pop())


class Dispatcher:
    def __init__(self, provider: Provider, batcher: Batcher, config: Config, run: Run) -> None:
        self._provider = provider
        self._batcher = batcher
        self._concurrency = config.hosted.concurrency
        self._budget = Budget(config.cache, run.id, config.hosted.budget, config.hosted.timeout)
        self._retrier = Retrier(config.hosted.retries)
        self.cache = ReplyCache(config.cache, run, versioned=bool(provider.settings.version))
        self.prices = Prices(provider)

    def send(self, requests: Sequence[Request], replies: dict[str, Reply]) -> None:
        """Add each reply to `replies` as it comes, so that an error loses none of them.

        A reply has `tokens` if it was paid for here, and none if another worker got it first.
        """
        self.cache.create()
        self._provider.connect()
        with _without_logging(), closing(self._provider):
            try:
                self._check_budget(requests)
                self._send_all(requests, replies)
            except RequestError as error:
                raise self._provider.explain(error) from None
            except OverBudgetError as error:
                raise self._over_budget(error) from None
            except ServiceDownError as error:
                answered = sum(request.key in replies for request in requests)
                raise self._down(error.last, answered, len(requests)) from None

    def _check_budget(self, requests: Sequence[Request]) -> None:
        """Do not start on what cannot be finished."""
        # In this order, what another worker pays for meanwhile is not counted twice.
        spent = self._budget.spent()
        cached = self.cache.read(request.key for request in requests)
        needed = sum(
            self.prices.charge(request.estimate)
            for request in requests
            if request.key not in cached
        )
        if needed and spent + needed > self._budget.dollars:
            raise OverBudgetError(spent, needed)

    def _send_all(self, requests: Sequence[Request], replies: dict[str, Reply]) -> None:
        sharing: Counter[str | None] = Counter()
        turn = {}
        for request in requests:
            turn[request.key] = sharing[request.prefix_key]
            sharing[request.prefix_key] += 1
        stop = Event()

        def fetch(request: Request, advance: Callable[[int], None]) -> None:
            try:
                reply = self._fetch(request, sharing[request.prefix_key] > 1, stop)
            except StoppedError:
                return
            except BaseException:
                stop.set()
                raise
            if reply:
                replies[request.key] = reply
            advance(1)

        # Each prompt's first request goes early, and fills the provider's cache for its others.
        ordered = sorted(requests, key=lambda request: turn[request.key])
        with progress(f"Asking {self._provider.model}", len(requests)) as advance:
            pool = ThreadPoolExecutor(self._concurrency)
            fetches: list[Future[None]] = []
            try:
                fetches.extend(pool.submit(fetch, each, advance) for each in ordered)
                for done in as_completed(fetches):
                    done.result()
            except KeyboardInterrupt:
                stop.set()
                say(
                    f"Waiting up to {self._provider.timeout:g} s for the requests under way "
                    f"({sum(each.running() for each in fetches)}), since they are paid for. "
                    "Press Ctrl-C again to give them up."
                )
                raise
            finally:
                # Requests under way are paid for, so their replies are waited for and stored.
                stop.set()
                pool.shutdown(cancel_futures=True)

    def _fetch(self, request: Request, shares_prefix: bool, stop: Event) -> Reply | None:
        with self.cache.claim(request.key, stop):
            if reply := self.cache.read([request.key]).get(request.key):
                return reply
            message = self._batcher.message(request, shares_prefix=shares_prefix)
            return self._retrier.persist(lambda: self._pay_for(request, message, stop), stop)

    def _pay_for(self, request: Request, message: UserTurn, stop: Event) -> Reply:
        worst = Tokens(
            input=int(request.estimate.input * INPUT_MARGIN),
            output=self._provider.settings.max_tokens,
        )
        reservation = self._budget.reserve(self.prices.charge(worst), stop)
        billed = None
        try:
            reply = self._provider.send(message)
            billed = reply.tokens or request.estimate
            self.cache.write(request.key, reply)
            return reply.model_copy(update={"tokens": billed})
        except RequestError as error:
            # The provider may have done the work, and bill it, though nothing usable arrived.
            if error.kind in (Kind.NO_CONNECTION, Kind.BROKEN_REPLY):
                billed = request.estimate
            elif error.kind is Kind.TIMEOUT:  # likely from long thinking
                billed = request.estimate.model_copy(update={"output": worst.output})
            raise
        finally:
            self._budget.settle(reservation, self.prices.charge(billed) if billed else 0.0)

    def _over_budget(self, error: OverBudgetError) -> ModelError:
        return ModelError(
            f"Stopped to keep within the budget of ${self._budget.dollars:,.2f}: "
            f"${error.spent:,.2f} is spent, and going on with {self._provider.model} could cost "
            f"${error.needed:,.2f} more. Raise budget in [hosted] and run again: the replies "
            "so far are cached. --fairtest-plan shows what the rest would cost. "
            f"{self.prices.caveat or ''}".strip()
        )

    def _down(self, last: RequestError, answered: int, asked: int) -> ModelError:
        provider = self._provider
        said = f' ("{last.message}")' if last.message else ""
        return ModelError(
            f"Gave up on {provider.model}: requests to {provider.place} kept failing, the last "
            f"with {last.summary}{said}. {answered} of {asked} requests were answered "
            f"({answered / asked:.0%}). Check the service and its address, or lower concurrency "
            "in [hosted], then run again: the replies so far are cached."
        )
