"""The plugin loads in every project of its environment, and must not be felt there."""

import sys


def test_an_unrelated_project_keeps_its_option_and_fixture_and_imports_nothing_heavy(pytester):
    pytester.makeconftest("""
        import sys
        import pytest

        def pytest_addoption(parser):
            parser.addoption("--model")

        @pytest.fixture
        def model(request):
            return request.config.getoption("--model")

        def pytest_unconfigure(config):
            assert config.pluginmanager.has_plugin("fairtest-audit")
            heavy = {"numpy", "pandas", "torch", "openai", "anthropic", "google.genai", "pydantic"}
            print("heavy:", sorted(heavy & set(sys.modules)))
        """)
    pytester.makepyfile("def test_own(model): assert model == 'resnet'")
    run = pytester.runpytest_subprocess("--model=resnet")
    assert run.ret == 0
    assert "heavy: []" in run.outlines
    assert not (pytester.path / "fairtest-report").exists()


def test_asserts_in_a_users_folder_named_fairtest_are_still_explained(pytester):
    (pytester.mkdir("fairtest") / "test_own.py").write_text("def test_own(): assert [1] == [2]")
    run = pytester.run(sys.executable, "-P", "-m", "pytest", "--import-mode=importlib")
    run.stdout.fnmatch_lines(["*At index 0 diff: 1 != 2*"])
