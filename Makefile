PYTHON ?= python3
VENV ?= .venv

.PHONY: audit test

# Options for pytest go in ARGS: make audit ARGS=--model=demo:biased
audit: $(VENV)/installed
	$(VENV)/bin/pytest suites/ $(ARGS)

test: $(VENV)/installed-for-tests
	$(VENV)/bin/pytest tests/ -n auto --dist worksteal $(ARGS)

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable .
	touch $@

$(VENV)/installed-for-tests: $(VENV)/installed
	$(VENV)/bin/pip install --quiet --editable '.[test]'
	touch $@
