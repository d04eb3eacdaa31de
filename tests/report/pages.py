"""Reads a page as a reader would."""

from html.parser import HTMLParser

from fairtest.report.files import as_json
from fairtest.report.page import render
from fairtest.report.terminal import publish

INLINE = {"a", "b", "code", "i", "small", "span"}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.elements, self._parts, self._in_style = html, [], [], False
        self.feed(html)
        self.text = " ".join("".join(self._parts).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self._in_style = tag == "style"
        self._parts.append("" if tag in INLINE else " ")

    def handle_endtag(self, tag):
        self._in_style = False

    def handle_data(self, data):
        if not self._in_style:
            self._parts.append(data)

    def find(self, tag=None, css_class=None):
        return [
            attributes
            for name, attributes in self.elements
            if tag in (None, name) and css_class in (None, *attributes.get("class", "").split())
        ]

    @property
    def first_screen(self):
        return self.text.partition("All findings")[0]


def terminal_of(results, folder, **options):
    return [text for text, _ in publish(results, folder, **options)]


def page_of(results):
    return Page(render(results, as_json(results)))
