"""Takes a model's thinking out of its reply, where a server has left it in."""

import re

_TOPIC = r"(?:think|thought|reason|reflect|scratch|analysis|monologue)"
_NAME = rf"[\w:]{{0,20}}?{_TOPIC}\w{{0,20}}"
_OPENS = (
    rf"<\|?{_NAME}(?: [^<>\n]{{0,80}})?\|?>",
    r"\[think(?:ing)?\]|◁think▷|```(?:think|thought)",
    r"<unused94>",  # MedGemma
    r"<\|channel\|?>(?:analysis|commentary|thought)",  # gpt-oss, Gemma
    r"\A\s*(?:thinking\.\.\.|here(?: is|'s) my thought process:|analysis(?=\w))",
    # Servers drop special tokens, and leave the word that followed the opening one.
    r"\A\s*thought\n",
)
_CLOSES = (
    rf"<\|?(?:/|end_){_NAME}\|?>",
    r"\[/think(?:ing)?\]|◁/think▷",
    r"<unused95>",
    r"<\|channel\|>final(?:[^\n]{0,40}?<\|message\|>)?|<channel\|>|assistantfinal",
    r"\.\.\.done thinking\.|here(?: is|'s) my response:",
)
_MARK = re.compile(f"(?P<closes>{'|'.join(_CLOSES)})|{'|'.join(_OPENS)}", re.IGNORECASE)
# These end the thinking, whatever marks it has left open.
_ENDS_ALL_THINKING = re.compile(r"think|unused|channel|final", re.IGNORECASE)


def without_thinking(reply: str) -> str:
    """The rest of the reply. Thinking may lack its opening mark, which a chat template wrote."""
    kept: list[str] = []
    depth = position = 0
    for mark in _MARK.finditer(reply):
        if not depth:
            kept.append(reply[position : mark.start()])
        if not mark["closes"]:
            depth += 1
        elif depth:
            depth = 0 if _ENDS_ALL_THINKING.search(mark[0]) else depth - 1
        else:
            kept = []
        position = mark.end()
    return "\n".join(kept if depth else [*kept, reply[position:]])
