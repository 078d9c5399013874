PYTHON ?= python3
VENV ?= .venv
JOBS ?= 2
PORT ?= 8000
CHAPTERS ?= $(wildcard book/*.ipynb book/*/*.ipynb)

BIN := $(abspath $(VENV))/bin
READY := $(VENV)/.installed
PYTEST := "$(BIN)/python" -m pytest -q -n $(JOBS)
EXECUTE := "$(BIN)/python" book/_tools/refresh.py --jobs $(JOBS) --frames _build/frames
BUILD := "$(BIN)/jupyter-book" build . --all --quiet --warningiserror --nitpick --keep-going
# Jupyter refuses root unless told, and in a container there is often no other user.
AS_ROOT := $(if $(filter 0,$(shell id -u)),--allow-root)

.PHONY: book serve test lint unit chapters variations site refresh lab bench clean fresh-kernels
.NOTPARALLEL:

# Python compiles the modules that are used, once, in place of pip compiling all of them.
unexport PYTHONDONTWRITEBYTECODE
# Tests compile from nothing, so that no stale cache can hide a broken kernel.
unit chapters variations site: export NUMBA_CACHE_DIR := $(CURDIR)/_build/numba
# JOBS processes already fill the cores.
book unit chapters variations site refresh: export OMP_NUM_THREADS := 1
book unit chapters variations site refresh: export OPENBLAS_NUM_THREADS := 1
book unit chapters variations site refresh bench: export VECLIB_MAXIMUM_THREADS := 1

book: $(READY)
	rm -rf _build/html _build/executed _build/frames
	$(EXECUTE) --into _build/executed $(CHAPTERS)
	EXECUTED_CHAPTERS=_build/executed $(BUILD)
	@echo "Open file://$(CURDIR)/_build/html/index.html"

serve: $(READY)
	@test -f _build/html/index.html || $(MAKE) book
	@echo "Open http://localhost:$(PORT)/"
	@"$(BIN)/python" -m http.server --bind 127.0.0.1 --directory _build/html $(PORT)

test: lint unit chapters variations site

lint: $(READY)
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-logo

unit: $(READY) fresh-kernels
	$(PYTEST) -m "not site"

chapters: $(READY) fresh-kernels
	$(PYTEST) --dist loadfile --nbval --nbval-current-env $(CHAPTERS)

variations: $(READY)
	"$(BIN)/python" book/_tools/vary.py --jobs $(JOBS) $(CHAPTERS)

# Built from the stored outputs, which `chapters` compares with a new execution. That also draws
# the frames of the sliders, so here a chapter runs only if they are missing.
site: $(READY)
	rm -rf _build/html
	$(EXECUTE) --lacking --into _build/executed $(CHAPTERS)
	EXECUTED_CHAPTERS=. $(BUILD)
	$(PYTEST) -m site -rs tests/book

refresh: $(READY)
	"$(BIN)/python" book/_tools/bibliography.py
	$(EXECUTE) $(CHAPTERS)

lab: $(READY)
	"$(BIN)/jupyter" lab --LabApp.default_url=/lab/tree/book/index.ipynb $(AS_ROOT) $(LAB_OPTIONS)

bench: $(READY)
	"$(BIN)/python" -m benchmarks $(if $(DATA),--data "$(DATA)")

clean:
	rm -rf _build

fresh-kernels:
	@rm -rf _build/numba

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	test -x "$(BIN)/pip" || $(PYTHON) -m venv --upgrade-deps "$(VENV)"
	"$(BIN)/python" -m pip install --quiet --no-compile --disable-pip-version-check -r requirements.txt -e .
	touch $@
