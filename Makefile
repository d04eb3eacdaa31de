PYTHON ?= python3
VENV ?= .venv
# One thread a worker: the tests already fill the cores.
TESTS = OMP_NUM_THREADS=1 $(VENV)/bin/pytest tests/ -n auto --dist worksteal

.PHONY: audit test test-slow

# Options for pytest go in ARGS: make audit ARGS=--model=demo:biased
audit: $(VENV)/installed
	$(VENV)/bin/pytest suites/ $(ARGS)

test: $(VENV)/installed-for-tests
	$(TESTS) -m 'not slow' $(ARGS)

# Real models, the browser, the tutorials and the wheel.
test-slow: $(VENV)/installed-for-tests
	$(TESTS) -m slow $(ARGS)

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable .
	touch $@

$(VENV)/installed-for-tests: $(VENV)/installed
	$(VENV)/bin/pip install --quiet --editable '.[test]'
	touch $@
