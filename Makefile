PYTHON ?= python3
BIN := .venv/bin

.PHONY: mutate demo department docs test lint soak wheel-check

demo: .venv/installed
	$(BIN)/fetometry demo

# Where Python may not write bytecode, each of the tests' many commands would compile the source again.
test: .venv/installed-dev
	npm test
	$(BIN)/python -m compileall -q src tests benchmarks
	$(BIN)/pytest --numprocesses 2 --dist worksteal

department: .venv/installed-dev
	$(BIN)/python -m tests.department 100000

# A warning, such as a broken link or anchor, is an error. Only a fresh build checks every link.
docs: .venv/installed-docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs --doctree-dir build/doctrees . build/site
	@echo "Open build/site/index.html"

lint: .venv/installed-dev node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run lint

SEED ?= 1
SOAK_SECONDS ?= 600
soak: .venv/installed-dev
	$(BIN)/python -m benchmarks.soak --seed $(SEED) --seconds $(SOAK_SECONDS)

mutate: .venv/installed-dev .venv/installed-mutate
	$(BIN)/python -m tests.mutation $(FILES)

wheel-check: .venv/installed-dev
	$(BIN)/python .ci/check_install.py

node_modules/installed: package.json
	npm install --no-package-lock --ignore-scripts --no-audit --no-fund
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
