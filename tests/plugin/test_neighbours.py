"""The plugin loads in every project of its environment, and must not be felt there."""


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
