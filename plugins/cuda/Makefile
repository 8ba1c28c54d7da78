# Everything is built under build/, offline, and nothing is installed into PYTHON's environment.
# That needs fastresample, setuptools, Cython and pytest. Give PYTHON as a name or an absolute path.
PYTHON ?= python3
ARCHITECTURES ?= 80

PACKAGE := $(wildcard fastresample_cuda/*.py) pyproject.toml
BINDING := fastresample_cuda/_runtime.pyx fastresample_cuda/_runtime.pxd
KERNELS := $(wildcard csrc/kernels/*.cu)
CUBINS := $(KERNELS:csrc/kernels/%.cu=build/cubins/%.cubin)
HOST := $(wildcard csrc/*.cpp csrc/planning/*.cpp)
KERNEL_HEADERS := csrc/launch.h $(wildcard csrc/kernels/*h)
HEADERS := $(wildcard csrc/*.h csrc/*/*h)
EXTENSION := fastresample_cuda/_runtime$(shell $(PYTHON) -c "import sysconfig; print(sysconfig.get_config_var('EXT_SUFFIX'))")
PYTHON_HEADERS := $(shell $(PYTHON) -c "import sysconfig; print(sysconfig.get_path('include'))")
NO_SPILLS := --ptxas-options=--warn-on-spills,--warning-as-error
# -P keeps the source folder, which has no extension, off the path.
with = PYTHONPATH=$(CURDIR)/build/$(1)$(2)$${PYTHONPATH:+:$$PYTHONPATH} $(PYTHON) -P

.PHONY: test test-compiled test-emulated budget compiled emulated clean

ifeq ($(shell command -v nvcc),)
test: test-emulated
	@echo "SKIPPED, because nvcc is not on PATH: building the CUDA extension, its import, and the kernels' budget"
else
test: test-compiled test-emulated
test-emulated: $(CUBINS)
endif

test-compiled: compiled
	$(call with,compiled) -m pytest -q tests/test_compiled.py

test-emulated: emulated
	$(call with,emulated) -m pytest -q --ignore tests/test_compiled.py $(PYTEST_ARGS)

budget: emulated $(CUBINS)
	$(call with,emulated,:tests:benchmark:../../tests) tests/budget.py

compiled: build/compiled/$(EXTENSION)

# By way of the sdist and a wheel, as a user gets it. A register spill in any kernel fails the build.
build/compiled/$(EXTENSION): $(PACKAGE) $(BINDING) $(KERNELS) $(HOST) $(HEADERS) setup.py MANIFEST.in
	rm -rf build/sdist build/compiled
	$(PYTHON) setup.py -q egg_info --egg-base $$(mkdir -p build/sdist && echo build/sdist) sdist --dist-dir build/sdist
	FASTRESAMPLE_CUDA_ARCHITECTURES="$(ARCHITECTURES)" NVCC_APPEND_FLAGS="$(NO_SPILLS)" \
		$(PYTHON) -m pip install -q --no-index --no-deps --no-build-isolation --no-cache-dir --target build/compiled build/sdist/*.tar.gz

build/cubins/%.cubin: csrc/kernels/%.cu $(KERNEL_HEADERS)
	mkdir -p $(@D)
	nvcc -std=c++17 -O3 --fmad=false --gpu-architecture=sm_90 --generate-line-info $(NO_SPILLS) --cubin $< -o $@

emulated: build/emulated/$(EXTENSION) $(PACKAGE)
	rm -f build/emulated/fastresample_cuda/*.py
	cp fastresample_cuda/*.py build/emulated/fastresample_cuda
	$(PYTHON) -c "import setuptools; setuptools.setup()" -q egg_info --egg-base build/emulated

# The same sources, with tests/emulator in place of CUDA's headers. A GPU faults on a misaligned access, so this does too.
EMULATE := $(CXX) -std=c++17 -O1 -fPIC -ffp-contract=off -fno-strict-aliasing -U_FORTIFY_SOURCE -fsanitize=alignment \
	-fno-sanitize-recover -Wall -Wno-unknown-pragmas -D__CUDA_ARCH_LIST__=750,860,900 -Itests/emulator -Icsrc -I$(PYTHON_HEADERS)
OBJECTS := $(patsubst %,build/objects/%.o,$(KERNELS) $(HOST) $(wildcard tests/emulator/*.cpp) build/_runtime.cpp)

build/emulated/$(EXTENSION): $(OBJECTS)
	mkdir -p $(@D)
	$(EMULATE) -shared $^ -o $@

build/objects/%.o: %
	mkdir -p $(@D)
	$(EMULATE) -MMD -MP -c -x c++ $< -o $@

build/_runtime.cpp: $(BINDING)
	mkdir -p $(@D)
	$(PYTHON) -m cython --cplus $< -o $@

clean:
	rm -rf build dist *.egg-info

-include $(OBJECTS:.o=.d)
