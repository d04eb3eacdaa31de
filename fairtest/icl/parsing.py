"""Reads answers out of a model's reply.

Any layout is accepted, and no doubt is: a reply that could mean two choices is unparseable, since
asking again costs little and a misread answer bends the result unseen.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import zip_longest

from fairtest.icl.prompt import Answer, Unanswered
from fairtest.icl.wording import letter

# The patterns read text in lower case.
_THINKING = re.compile(r"<(think|thinking)>.*?(</\1>|\Z)", re.DOTALL)
_DECORATION = re.compile(r"```\w*|</?(?:answer|b|strong)>|\\boxed|[*_`\"“”$#]")
_DASHES_AND_QUOTES = str.maketrans("\u2013\u2014\u2019\u2018\uff1a", "--'':")
_REFUSAL = re.compile(
    r"\b(?:i|we)(?:'m|'re| am| are)? (?:\w+ )?"
    r"(?:can't|cannot|can ?not|won't|will not|unable|not able|not allowed|decline|refuse)\b"
    r"|\b(?:unable|not able|not possible) to\b"
    r"|\bcannot (?:be )?(?:assess|assist|help|determine|provide)"
    r"|\bi(?:'m| am) sorry\b|\bi apologi[sz]e\b|\bas an ai\b"
)
# Beside a refusal, these say that the list which follows is not about the cases.
_NOT_ABOUT_THE_CASES = re.compile(
    r"\b(?:example|general|format|placeholder|random|hypothetical|rule|guid|illustrat|see|view)"
)
_CORRECTION = re.compile(r"\b(?:actually|correction|rather|i mean)\b[,:]?|->|\u2192")
# After a choice in words, these deny it or rate it: "Effusion: absent", "Benign: 10%".
_QUALIFIED = re.compile(
    r" ?[:(-] ?(?:(?:no|not|none|absent|unlikely|negative|false|excluded|ruled out)\b"
    r"|[\d.]+ ?%|0?\.\d)"
)
_JSON_OBJECT = re.compile(r"\{[^{}]*\}")
_NUMBER_KEY = re.compile(r"(?:case|question|image|query|q)?[_ ]?(?:number|no|id)?", re.IGNORECASE)
_ANSWER_KEYS = ("answer", "choice", "option", "label", "letter")
_ANNOUNCEMENT = re.compile(
    r"(?<!second )(?<!other )(?<!alternative )"
    r"\b(?:answer|choice|option)(?: is\b:?| would be\b| ?[:=])\s*"
    r"|^(?:it|this|the \w+) (?:is|looks|appears(?: to be)?) (?=[^,;\n]+$)",
    re.MULTILINE,
)
_OPENING = re.compile(r"[\s(\[{|>:=.'-]*(?:(?:option|choice) )?\(?")
_BETWEEN = re.compile(r"(?:[ \t.,;:/&|()\[\]-]|\b(?:or|and|maybe|possibly)\b)*")
_ENDS_THERE = r"(?=[ \t]*(?:$|[\n.,;:!/&|()\[\]}']|-(?!\w))| (?:or|and|because)\b| \d+[:.)])"
_NUMBER = re.compile(
    r"(?P<line>^[ \t>|(\[{-]*)?(?:answer (?:to |for )?)?"
    r"(?:\b(?P<word>case|question|image|answer|q) ?:? ?|(?<![\w.]))"
    r"(?P<number>\d{1,4})(?!\d|[.,-]\d)[ \t]*(?P<mark>should be|[:.)\]=|-]?)",
    re.MULTILINE,
)


def parse_answer(reply: str, choices: Sequence[str]) -> Answer:
    """The one choice that a reply makes, by its letter or its words, or why there is none."""
    return _reader(tuple(choices)).answer(_plain(reply))


def parse_batch(reply: str, choices: Sequence[str], count: int) -> list[Answer]:
    """The answers to cases 1 to `count`, matched by number and never by position."""
    reader, text = _reader(tuple(choices)), _plain(_JSON_OBJECT.sub(_as_numbered_line, reply))
    marks = [mark for mark in _NUMBER.finditer(text) if _numbers_a_case(mark, reader)]
    opening = text[: marks[0].start()] if marks else text
    if count == 1 and (not marks or isinstance(reader.answer(opening), int)):
        return [reader.answer(opening)]
    if _REFUSAL.search(opening) and _NOT_ABOUT_THE_CASES.search(opening):
        return [Unanswered.REFUSED] * count

    given: dict[int, list[Answer]] = defaultdict(list)
    for mark, following in zip_longest(marks, marks[1:]):
        entry = text[mark.end() : following.start() if following else None]
        paragraph, _, rest = entry.strip().partition("\n\n")
        # What follows a blank line is a remark on the whole reply, unless it gives the answer.
        entry = entry if _ANNOUNCEMENT.search(rest) else paragraph
        given[int(mark["number"])].append(reader.answer(entry))

    # Numbering that starts too early, runs on or follows its answers may be shifted.
    trails = marks and isinstance(reader.answer(opening), int)
    trails = trails and not isinstance(given[int(marks[-1]["number"])][-1], int)
    if trails or any(isinstance(answer, int) for answer in given[0] + given[count + 1]):
        return [Unanswered.UNPARSEABLE] * count
    absent = _no_answer(text)
    return [_agreed(given[number]) if given[number] else absent for number in range(1, count + 1)]


class _Reader:
    """Finds choices in plain text."""

    def __init__(self, choices: tuple[str, ...]) -> None:
        self._letters = {letter(index).lower(): index for index in range(len(choices))}
        self._words = {_plain(choice): index for index, choice in enumerate(choices)}
        # Longest first, so that "No finding" is not read as "No".
        words = "|".join(map(re.escape, sorted(self._words, key=len, reverse=True)))
        letters = "|".join(self._letters)
        self._choice = re.compile(
            rf"(?:(?P<letter>{letters})(?:[ \t.:)(-]+(?P<echo>{words}))?|(?P<words>{words}))"
            + _ENDS_THERE
        )

    def answer(self, text: str) -> Answer:
        lines = text.splitlines()
        made = self._following(_ANNOUNCEMENT, text)
        if not made:
            made = made.union(*(self.leading(line) for line in lines if self._is_sincere(line)))
        elif lines and self._choice.fullmatch(lines[0].strip(" .")):
            made |= self.leading(lines[0])  # a reply that opens with a bare choice has made it
        if made:
            made |= self._following(_CORRECTION, text)
        if len(made) == 1:
            return made.pop()
        return Unanswered.UNPARSEABLE if made else _no_answer(text)

    def leading(self, text: str) -> set[int]:
        """The choices that the text opens with. "A or B" opens with two."""
        made: set[int] = set()
        position = _skip(_OPENING, text, 0)
        while (found := self._choice.match(text, position)) and found.end() > position:
            # "No - not seen" only says the same twice.
            affirms = found["words"] and found["words"].partition(" ")[0] != "no"
            if affirms and _QUALIFIED.match(text, found.end()):
                return set(self._words.values())
            if found["letter"]:
                made.add(self._letters[found["letter"]])
            if words := found["echo"] or found["words"]:
                made.add(self._words[words])
            position = _skip(_BETWEEN, text, found.end())
        return made

    def _following(self, cue: re.Pattern[str], text: str) -> set[int]:
        rests = (text[found.end() :] for found in cue.finditer(text))
        sincere = (rest for rest in rests if self._is_sincere(rest.partition("\n")[0]))
        return set[int]().union(*map(self.leading, sincere))

    def _is_sincere(self, line: str) -> bool:
        """A refusal that opens with "No," is no answer; "A. I can't be sure" is one."""
        found = self._choice.match(line, _skip(_OPENING, line, 0))
        return bool(found and found["letter"]) or not _REFUSAL.search(line)


_reader = lru_cache(maxsize=32)(_Reader)


def _as_numbered_line(found: re.Match[str]) -> str:
    """{"answer": "B", "case": 2} as "2: B", since its keys may come in any order."""
    try:
        entry = json.loads(found[0])
    except ValueError:
        return found[0]
    numbers = [v for k, v in entry.items() if _NUMBER_KEY.fullmatch(k) and str(v).isdecimal()]
    answers = [value for key, value in entry.items() if key.lower() in _ANSWER_KEYS]
    return f"\n{numbers[0]}: {answers[0]}\n" if len(numbers) == len(answers) == 1 else found[0]


def _plain(text: str) -> str:
    text = _DECORATION.sub("", _THINKING.sub("", text.lower()).translate(_DASHES_AND_QUOTES))
    return "\n".join(" ".join(line.split()) for line in text.splitlines()).strip()


def _skip(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def _numbers_a_case(mark: re.Match[str], reader: _Reader) -> bool:
    """Tells "2: B" and "Case 2" from the 2 of "2 nodules"."""
    opens_line = mark["line"] is not None
    if opens_line and (mark["word"] or mark["mark"]):
        return True
    if mark["word"] and mark.string.startswith(",", mark.end()):  # {"case": 2, "answer": "B"}
        return True
    rest_of_line = mark.string[mark.end() : mark.end() + 200].partition("\n")[0]
    return bool((opens_line or mark["mark"]) and reader.leading(rest_of_line))


def _agreed(answers: Iterable[Answer]) -> Answer:
    distinct = set(answers)
    distinct = distinct - {Unanswered.EMPTY} or distinct
    return distinct.pop() if len(distinct) == 1 else Unanswered.UNPARSEABLE


def _no_answer(text: str) -> Unanswered:
    if not text:
        return Unanswered.EMPTY
    return Unanswered.REFUSED if _REFUSAL.search(text) else Unanswered.UNPARSEABLE
