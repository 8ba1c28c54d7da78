# Every target sets up what it needs in .venv. They take Python 3.11 or newer and a C compiler.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile
COMPILED := setup.py pyproject.toml $(shell find fastresample -name '*.pyx' -o -name '*.pxd' -o -name '*.h')
COMPILED += $(wildcard $(patsubst %.pxd,%.py,$(filter %.pxd,$(COMPILED))))
export PATH := $(BIN):$(PATH)
# Packages are installed uncompiled, so with this set each process would compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-avx2 lint bench bench-check compare sanitize test-cpus test-builds test-floors test-windows clean

demo: $(VENV)/examples.ready
	python examples/demo.py

test: $(VENV)/tests.ready
	python -m pytest --quiet --numprocesses auto
	$(MAKE) -C plugins/cuda --jobs 2 --output-sync test PYTHON=$(BIN)/python PYTEST_ARGS="--numprocesses auto"

# Each instruction set has its own choice of kernels, and most CPUs have no more than this one.
test-avx2: $(VENV)/tests.ready
	FASTRESAMPLE_ISA=avx2 python -m pytest --quiet --numprocesses auto tests/_api tests/_cpu tests/_ops tests/_run

lint: $(VENV)/tests.ready
	ruff check
	ruff format --check --quiet
	cython-lint $(shell find fastresample plugins/cuda/fastresample_cuda -name '*.pyx' -o -name '*.pxd')
	mypy
	MYPYPATH=. mypy --strict --follow-imports=silent plugins/cuda/fastresample_cuda

bench: $(VENV)/tests.ready
	cd asv_benchmarks && asv machine --yes && asv run --python=same --show-stderr

# Runs every benchmark once, to show that it works.
bench-check: $(VENV)/tests.ready
	cd asv_benchmarks && asv machine --yes >/dev/null && asv run --python=same --quick --dry-run --show-stderr

compare: $(VENV)/asv_benchmarks.ready
	python -m asv_benchmarks.compare.headline --chart docs/speed.svg
	python -m asv_benchmarks.compare.streams

sanitize: $(VENV)/tests.ready
	tests/platforms/sanitize.sh

test-cpus: $(VENV)/tests.ready
	tests/platforms/cpus.sh

test-builds: $(VENV)/tests.ready
	tests/platforms/builds.sh

test-floors: $(VENV)/tests.ready
	tests/platforms/floors.sh

test-windows: $(VENV)/tests.ready
	tests/platforms/windows.sh

clean:
	rm -rf build dist $(VENV) *.egg-info
	find fastresample -name '*.so' -delete
	$(MAKE) -C plugins/cuda clean

define build
test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
$(INSTALL) "setuptools>=77" "Cython>=3.3" "numpy>=2"
@# A module left from another commit would hide the source that has taken its name.
find fastresample -name '*.so' -delete
_FASTRESAMPLE_VARIANTS=$(1) $(INSTALL) --no-build-isolation --editable .
touch $(VENV)/built-for-this-cpu $@
endef

$(VENV)/built: $(COMPILED)
	$(call build)

$(VENV)/built-for-this-cpu: $(COMPILED)
	$(call build,native)

$(VENV)/examples.ready: examples/requirements.txt $(VENV)/built-for-this-cpu
	$(INSTALL) --requirement $<
	touch $@

$(VENV)/tests.ready: tests/requirements.txt $(VENV)/built
	$(INSTALL) --requirement $<
	touch $@

# Pillow-SIMD is also called PIL, so it gets a folder of its own. It needs x86, and libjpeg's headers.
$(VENV)/asv_benchmarks.ready: asv_benchmarks/requirements.txt $(VENV)/tests.ready
	$(INSTALL) --requirement $<
	$(INSTALL) --no-deps openvino
	-CC="cc -mavx2" $(INSTALL) --no-deps --upgrade --target $(VENV)/pillow-simd pillow-simd
	touch $@
