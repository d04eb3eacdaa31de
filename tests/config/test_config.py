import pytest

from fairtest import InputError
from fairtest.config import make_config, read_config

TEXT = '[dataset]\ntable = "tést.csv"\n\n[limits]\nyouden_gap = 0.05\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_survives_windows_and_its_paths_are_relative_to_it(tmp_path, encoding):
    (tmp_path / "fairtest.toml").write_text(TEXT, encoding=encoding, newline="\r\n")
    config = read_config(tmp_path / "fairtest.toml")
    assert config.limits.youden_gap == 0.05
    assert config.path(config.dataset.table) == tmp_path / "tést.csv"


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"limit": {}}, "Did you mean 'limits'"),
        (
            {"labels": {"a": {"postive": [1]}}},
            "labels.a: Unknown key 'postive'. Did you mean 'positive'",
        ),
        ({"limits": {"youden_gap": 10}}, "limits.youden_gap: .* less than or equal to 1"),
        ({"limits": {"youden_gap": True}}, "limits.youden_gap"),
        ({"gate": {"inconclusive": "ignore"}}, "'block', 'warn' or 'estimate'"),
        ({"gate": {"require": ["youden"]}}, "Did you mean 'youden_gap'"),
        ({"waivers": [{"check": "youden_gap", "reason": "r"}]}, "expires: This key is required"),
    ],
)
def test_a_mistake_names_the_key(values, words):
    with pytest.raises(InputError, match=words):
        make_config(values)


def test_broken_toml_names_the_line(tmp_path):
    (tmp_path / "fairtest.toml").write_text('[dataset]\ntable = "C:\\Users\\test.csv"')
    with pytest.raises(InputError, match=r"line 2.*Windows path"):
        read_config(tmp_path / "fairtest.toml")
