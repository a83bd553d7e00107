PYTHON := .venv/bin/python
# A folder with the CSV files that docs/gallery.md names; without it their figures are skipped.
DATA ?=
# For `make coverage`, one world of benchmarks/worlds.py in place of everything.
WORLD ?=
# Where the gallery's small copies go.
SMALL ?= docs/figures

.PHONY: setup setup-dev demo test test-quick lint check-r bench coverage gallery

setup: .venv/.ready

.venv/.ready: environment.yml pyproject.toml scripts/setup.sh
	sh scripts/setup.sh
	touch $@

setup-dev: .venv/.dev

.venv/.dev: .venv/.ready tests/r-packages.txt
	sh scripts/setup.sh dev
	touch $@

demo: setup
	$(PYTHON) -m rangerpdp demo -o demo

test: setup-dev
	$(PYTHON) -m pytest -q -n auto --maxprocesses 4 --dist loadfile

QUICK := tests/engines/test_walk.py tests/trees tests/estimates tests/results/test_record.py \
	tests/effects/test_dependence.py tests/effects/test_contrasts.py tests/effects/test_ice.py \
	tests/effects/test_ale.py tests/plots/test_description.py tests/test_common_options.py

test-quick: setup-dev
	$(PYTHON) -m pytest -q -n auto --maxprocesses 4 --dist loadfile $(QUICK)

lint: setup-dev
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	.venv/bin/lint-imports
	PATH="$(CURDIR)/.venv/bin:$$PATH" Rscript scripts/lint.R

bench: setup-dev
	$(PYTHON) benchmarks/speed.py
	$(PYTHON) benchmarks/libraries.py
	$(PYTHON) benchmarks/checks.py
	$(PYTHON) benchmarks/jobs.py $(DATA)
	$(PYTHON) benchmarks/processes.py $(DATA)
	$(PYTHON) benchmarks/corrected_speed.py
	$(PYTHON) benchmarks/tables.py
	$(PYTHON) benchmarks/explorer.py $(DATA)
	$(PYTHON) benchmarks/startup.py
	sh scripts/with_r_package.sh Rscript benchmarks/from_r.R

check-r: setup-dev
	sh scripts/check_r.sh

coverage: setup-dev
	$(PYTHON) benchmarks/corrected_coverage.py $(WORLD)
ifeq ($(WORLD),)
	$(PYTHON) benchmarks/band_coverage.py
	$(PYTHON) benchmarks/fast_bands.py
	$(PYTHON) benchmarks/subgroup_recovery.py
	$(PYTHON) benchmarks/false_alarms.py
	$(PYTHON) benchmarks/report_alarms.py
endif

gallery: setup-dev
	$(PYTHON) scripts/gallery.py $(SMALL) $(DATA)
