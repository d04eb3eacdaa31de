"""Compiled templates are kept between runs, and never outlive what they were made from."""

import sys

import jinja2
import pytest

from fairtest.report.bytecode import TemplateBytecode


@pytest.fixture
def render(tmp_path, monkeypatch):
    """Renders as a new process would, and says whether that took a compilation."""
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(sys, "pycache_prefix", None)

    def render(template="{{ text }}", autoescape=False):
        settings = tmp_path / "page.py"
        settings.write_text(f"autoescape={autoescape}")
        environment = jinja2.Environment(
            loader=jinja2.DictLoader({"page": template}),
            bytecode_cache=TemplateBytecode(settings),
            autoescape=autoescape,
        )
        compiled, compile_ = [], environment.compile
        environment.compile = lambda *given: compiled.append(given) or compile_(*given)
        return environment.get_template("page").render(text="<"), bool(compiled)

    return render


def test_only_a_new_template_new_settings_or_a_new_jinja_compile_again(render, monkeypatch):
    assert [render(), render()] == [("<", True), ("<", False)]
    assert render("{{ text }}!") == ("<!", True)
    assert render(autoescape=True) == ("&lt;", True)
    monkeypatch.setattr(jinja2, "__version__", "99")
    assert render() == ("<", True)


@pytest.mark.parametrize("kept", [0, 40])
def test_a_file_that_was_cut_short_is_replaced(render, tmp_path, kept):
    render()
    (file,) = (tmp_path / "__pycache__").iterdir()
    file.write_bytes(file.read_bytes()[:kept])
    assert [render(), render()] == [("<", True), ("<", False)]


def test_an_install_that_cannot_be_written_to_still_renders(render, tmp_path):
    (tmp_path / "__pycache__").touch()
    assert [render(), render()] == [("<", True)] * 2


def test_nothing_is_kept_where_python_keeps_no_bytecode(render, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    render()
    assert not (tmp_path / "__pycache__").exists()
