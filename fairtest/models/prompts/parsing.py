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

from fairtest.models.prompts.messages import letter
from fairtest.models.prompts.prompt import Answer, Unanswered
from fairtest.models.prompts.thinking import without_thinking

# The patterns read text in lower case.
_DECORATION = re.compile(
    r"```\w*|</?(?:answer|b|strong)>|<\|\w+\|>|[*_`\"“”$#]"
    r"|\\(?:boxed|fbox|text\w*|math\w+)|\\[()\[\]]"
)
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
# Thinking that no mark sets apart.
_SECOND_THOUGHTS = re.compile(
    r"\b(?:wait[,.!]|hmm|(?:look|check|think)(?:ing)? again|on (?:reflection|second thought)"
    r"|re-?(?:consider|examin|check|think))"
)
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
# Neither takes the sign or the point that begins a number.
_OPENING = re.compile(r"(?:[\s(\[{|:=']|[>.-](?!=?\d))*(?:(?:option|choice) )?\(?")
_BETWEEN = re.compile(r"(?:[ \t.,;:/&|()\[\]]|-(?!\d)|\b(?:or|and|maybe|possibly)\b)*")
_NUMBER_STARTS = re.compile(r"-?\d")
_IDLE_IN_A_NUMBER = re.compile(r"(?<![\w+])\+(?=\d)|(?<=\d)\.0+(?![\d.,]?\d)")
_ENDS_THERE = r"(?=[ \t]*(?:$|[\n.,;:!/&|()\[\]}']|-(?!\w))| (?:or|and|because)\b| \d+[:.)])"
# A choice after these is named only to be put aside.
_PUT_ASIDE = re.compile(
    r"\b(?:not|no|nor|than|instead of|(?:second|other|alternative) (?:answer|choice|option)"
    r"(?: is)?):? \(?(?:(?:option|choice) )?\Z"
)
_IS_SAID_OF = r"(?= (?:is|it is|was|seems|fits|looks|would|then|after all|instead)\b)"
_NUMBER = re.compile(
    r"(?P<line>^[ \t>|(\[{-]*)?(?:answer (?:to |for )?)?"
    r"(?:\b(?P<word>case|question|image|answer|q) ?:? ?|(?<![\w.]))"
    r"(?P<number>\d{1,4})(?!\d|[.,-]\d)[ \t]*"
    r"(?P<mark>should be|(?(word)is\b|(?!))|[:.)\]=|]|-(?!\d)|)",
    re.MULTILINE,
)


def parse_answer(reply: str, choices: Sequence[str]) -> Answer:
    """The one choice that a reply makes, by its letter or its words, or why there is none."""
    return _reader(tuple(choices)).answer(_plain(without_thinking(reply)))


def parse_words(reply: str, choices: Sequence[str]) -> Answer:
    """As `parse_answer`, where we did not letter the choices: a letter alone means nothing."""
    return _reader(tuple(choices), lettered=False).answer(_plain(without_thinking(reply)))


def parse_unfinished_batch(reply: str, choices: Sequence[str], count: int) -> list[Answer]:
    """The answers in a reply that was cut off, if it is a bare list. Prose may be thinking."""
    # The last line may be the first half of something else.
    whole_lines, reader = without_thinking(reply).rpartition("\n")[0], _reader(tuple(choices))
    for line in filter(None, _plain(whole_lines).splitlines()):
        mark = _NUMBER.match(line)
        if not mark or not reader.is_bare(line[mark.end() :]):
            return [Unanswered.TRUNCATED] * count
    answers = parse_batch(whole_lines, choices, count)
    return [answer if isinstance(answer, int) else Unanswered.TRUNCATED for answer in answers]


def no_answer(reply: str) -> Unanswered:
    """Why a reply that makes no choice makes none."""
    return _no_answer(_plain(reply))


def parse_batch(reply: str, choices: Sequence[str], count: int) -> list[Answer]:
    """The answers to cases 1 to `count`, matched by number and never by position."""
    reader = _reader(tuple(choices))
    text = _plain(_JSON_OBJECT.sub(_as_numbered_line, without_thinking(reply)))
    marks = [mark for mark in _NUMBER.finditer(text) if _numbers_a_case(mark, reader)]
    opening = text[: marks[0].start()] if marks else text
    if count == 1 and (not marks or isinstance(reader.answer(opening), int)):
        # Explanations come as lists too, but not in the form that was asked for.
        asked_for = (m for m in marks if m["word"] or m["mark"] != "." or reader.opens_lettered(m))
        later = next((text[mark.end() :] for mark in asked_for), "")
        return [reader.unless_doubted(reader.answer(opening), later)]
    if _REFUSAL.search(opening) and _NOT_ABOUT_THE_CASES.search(opening):
        return [Unanswered.REFUSED] * count

    given: dict[int, list[Answer]] = defaultdict(list)
    for mark, following in zip_longest(marks, marks[1:]):
        entry = text[mark.end() : following.start() if following else None]
        paragraph, _, rest = entry.strip().partition("\n\n")
        # What follows a blank line is a remark on the whole reply, unless it gives the answer.
        entry = entry if _ANNOUNCEMENT.search(rest) else paragraph
        doubts = rest if following or count == 1 else ""
        answer = reader.answer(entry)
        given[int(mark["number"])].append(
            answer if entry != paragraph else reader.unless_doubted(answer, doubts)
        )

    # Second thoughts after the list may be about any case.
    if count > 1 and marks and _SECOND_THOUGHTS.search(text[marks[-1].end() :].partition("\n")[2]):
        return [Unanswered.UNPARSEABLE] * count
    # Numbering that starts too early, runs on or follows its answers may be shifted.
    trails = marks and isinstance(reader.answer(opening), int)
    trails = trails and not isinstance(given[int(marks[-1]["number"])][-1], int)
    if trails or any(isinstance(answer, int) for answer in given[0] + given[count + 1]):
        return [Unanswered.UNPARSEABLE] * count
    absent = _no_answer(text)
    return [_agreed(given[number]) if given[number] else absent for number in range(1, count + 1)]


class _Reader:
    """Finds choices in plain text."""

    def __init__(self, choices: tuple[str, ...], *, lettered: bool = True) -> None:
        self._letters = {letter(index).lower(): index for index in range(len(choices))}
        self._words = {_plain(choice): index for index, choice in enumerate(choices)}
        # Longest first, so that "No finding" is not read as "No".
        words = "|".join(map(_whole, sorted(self._words, key=len, reverse=True)))
        letters = "|".join(self._letters) if lettered else "(?!)"
        their_letter = "" if lettered else rf"(?:(?!(?:{words})\b)[a-z][.:)] ?)?"
        choice = (
            rf"(?:(?P<letter>{letters})(?:[ \t.:)(-]+(?P<echo>{words}))?"
            rf"|{their_letter}(?P<words>{words}))"
        )
        self._choice = re.compile(choice + _ENDS_THERE)
        # "a" and "I" are words too, so only what follows tells. Any other lone letter is a choice.
        ends = rf"{_ENDS_THERE}|{_IS_SAID_OF}|(?=[<?])|(?<=\b[b-hj-z])(?= )"
        self._mention = re.compile(rf"(?<![\w'/-])(?<!\b\w\.){choice}(?:{ends})")
        self._any_words = re.compile(rf"(?<!\w)(?:{words})(?!\w)")

    def answer(self, text: str) -> Answer:
        lines = text.splitlines()
        made = self._following(_ANNOUNCEMENT, text)
        # Reasoning may weigh every choice before it announces one, but not afterwards.
        announced = _ANNOUNCEMENT.search(text) if made else None
        if not made:
            made = made.union(*(self.leading(line) for line in lines if self._is_sincere(line)))
        elif lines and self.is_bare(lines[0]):
            made |= self.leading(lines[0])  # a reply that opens with a bare choice has made it
        if made:
            made |= self._following(_CORRECTION, text)
        if len(made) == 1:
            return self.unless_doubted(made.pop(), text[announced.start() if announced else 0 :])
        return Unanswered.UNPARSEABLE if made else _no_answer(text)

    def unless_doubted(self, answer: Answer, text: str) -> Answer:
        """The answer, unless the text names another choice without putting it aside."""
        if not isinstance(answer, int):
            return answer
        # After second thoughts, a choice's words count even in the middle of a sentence.
        if (turn := _SECOND_THOUGHTS.search(text)) and any(
            self._words[words] != answer for words in self._any_words.findall(text, turn.end())
        ):
            return Unanswered.UNPARSEABLE
        for found in self._mention.finditer(text):
            put_aside = _PUT_ASIDE.search(text, max(found.start() - 40, 0), found.start())
            if not put_aside and self._named(found) != {answer}:
                return Unanswered.UNPARSEABLE
        return answer

    def is_bare(self, line: str) -> bool:
        return bool(self._choice.fullmatch(line.strip(" .")))

    def opens_lettered(self, mark: re.Match[str]) -> bool:
        found = self._choice.match(mark.string, _skip(_OPENING, mark.string, mark.end()))
        return bool(found and found["letter"])

    def leading(self, text: str) -> set[int]:
        """The choices that the text opens with. "A or B" opens with two."""
        made: set[int] = set()
        position = _skip(_OPENING, text, 0)
        while (found := self._choice.match(text, position)) and found.end() > position:
            # "No - not seen" only says the same twice.
            affirms = found["words"] and found["words"].partition(" ")[0] != "no"
            if affirms and _QUALIFIED.match(text, found.end()):
                return set(self._words.values())
            made |= self._named(found)
            position = _skip(_BETWEEN, text, found.end())
            if self._is_unclear_number(found, position):
                return set(self._words.values())
        return made

    def _is_unclear_number(self, found: re.Match[str], following: int) -> bool:
        """As in "1 or 1.5", and in "- 1" where -1 is a choice too."""
        text, words = found.string, found["words"] or ""
        signed = f"-{words}" in self._words and text.endswith("- ", 0, found.start())
        return signed or bool(words[-1:].isdigit() and _NUMBER_STARTS.match(text, following))

    def _named(self, found: re.Match[str]) -> set[int]:
        named = {self._letters[found["letter"]]} if found["letter"] else set()
        words = found["echo"] or found["words"]
        return named | ({self._words[words]} if words else set())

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
    except (ValueError, RecursionError):
        return found[0]
    numbers = [v for k, v in entry.items() if _NUMBER_KEY.fullmatch(k) and str(v).isdecimal()]
    answers = [value for key, value in entry.items() if key.lower() in _ANSWER_KEYS]
    return f"\n{numbers[0]}: {answers[0]}\n" if len(numbers) == len(answers) == 1 else found[0]


def plain_numbers(text: str) -> str:
    """With 1 for +1 and for 1.0, and a hyphen for a minus sign."""
    return _IDLE_IN_A_NUMBER.sub("", text.replace("\u2212", "-"))


def _whole(words: str) -> str:
    """The pattern of a choice. A number in it is never a part of -1, 0.85, 1,000 or 3/5."""
    before = r"(?<![\d.,-])" if _NUMBER_STARTS.match(words) else ""
    return before + re.escape(words) + (r"(?![.,:/]?\d)" if words[-1:].isdigit() else "")


def _plain(text: str) -> str:
    text = plain_numbers(_DECORATION.sub("", text.lower().translate(_DASHES_AND_QUOTES)))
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
