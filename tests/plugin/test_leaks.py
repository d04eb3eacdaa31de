"""No input, id or key reaches the terminal or JUnit, whatever raises."""

import pytest

SECRET = "PT0000149"
SUITE = """
    import logging
    import pytest
    import fairtest

    def read(note):
        print(note)
        logging.error(note)
        raise KeyError(note)

    @pytest.fixture
    def note():
        return open("note.txt").read()

    @pytest.fixture
    def in_setup(note):
        read(note)

    @pytest.fixture
    def in_teardown(note):
        yield
        read(note)

    @pytest.mark.fairness
    class TestAll:
        def test_call(self, note):
            read(note)

        def test_setup(self, in_setup): ...
        def test_teardown(self, in_teardown): ...

        def test_assert(self, note):
            assert note == "", note

        def test_attribute(self, note):
            getattr(object, note)

        def test_fail(self, note):
            pytest.fail(note)

        def test_exit(self, note):
            raise SystemExit(note)

        def test_chained(self, note):
            try:
                read(note)
            except KeyError as error:
                raise ExceptionGroup("several", [error]) from error

        def test_subtest(self, note, subtests):
            with subtests.test():
                read(note)
    """
MODEL = """
    class Model:
        def score(self, inputs, label):
            raise RuntimeError(f"cannot read {inputs}")
    """
LOUD = ["-l", "--tb=long", "-rA", "-vv", "--full-trace", "--junitxml=junit.xml"]


def everything_shown(gate, run):
    files = [gate.pytester.path / "junit.xml", *gate.folder.rglob("*.*")]
    return run.stdout.str() + run.stderr.str() + "".join(file.read_text() for file in files)


def test_an_error_is_shown_as_its_type_and_place(gate):
    gate.pytester.makefile(".txt", note=f"Patient {SECRET} has a cough")
    run = gate.audit(SUITE, *LOUD, "-o", "junit_logging=all")
    gate.assert_blocked(run, "raised KeyError")
    assert len(gate.tests_with("error")) == 9
    assert SECRET not in everything_shown(gate, run)
    run.stdout.fnmatch_lines(
        ["KeyError", "*test_gate.py:* in test_call", "*test_gate.py:* in read"]
    )


def test_a_warning_is_shown_as_its_type_and_place(gate):
    gate.pytester.makefile(".txt", note=SECRET)
    tests = """
        import pathlib, threading, warnings

        @pytest.mark.fairness
        @pytest.mark.filterwarnings("always")
        def test_warns():
            note = pathlib.Path("note.txt").read_text()
            warnings.warn(note, RuntimeWarning)
            thread = threading.Thread(target=int, args=[note])
            thread.start()
            thread.join()
        """
    run = gate.audit(tests, *LOUD)
    assert SECRET not in everything_shown(gate, run)
    for text in ("RuntimeWarning: Its message is not shown", "ThreadException"):
        assert text in run.stdout.str()


@pytest.mark.parametrize(
    "source",
    [
        "note = open('note.txt').read()\nint(note)",
        "@pytest.mark.fairness\ndef test_it():\n"
        "    note = open('note.txt').read()\n    raise KeyboardInterrupt",
    ],
    ids=["collection", "interrupt"],
)
def test_nor_does_a_run_that_breaks_off_show_any(serial, source):
    serial.pytester.makefile(".txt", note=SECRET)
    serial.apart = "KeyboardInterrupt" in source
    assert SECRET not in everything_shown(serial, serial.audit(source, *LOUD))


def test_a_model_that_raises_shows_no_input(study):
    study.add("own_model.py", MODEL)
    table = study.pytester.path / "test.csv"
    header, *rows = table.read_text().splitlines()
    table.write_text("\n".join([f"{header},note", *(f"{row},{SECRET}" for row in rows)]))
    study.add(
        "fairtest.toml", '[dataset]\ntable="test.csv"\ntext="note"\ngroups="sex"\n[labels.edema]'
    )
    run = study.run("--model=python:own_model:Model", *LOUD)
    assert run.ret == 1
    assert "RuntimeError" in run.stdout.str()
    assert "own_model.py" in run.stdout.str()
    assert SECRET not in everything_shown(study, run)
