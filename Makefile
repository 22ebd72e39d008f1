# Shortcuts over CMake's presets. Each installs the system packages that it lacks, saying so first.
PRESET ?= dev
PREFIX ?= /usr/local
VENV := build/venv
JOBS := $(shell getconf _NPROCESSORS_ONLN)
CXX_FILES = $(shell git ls-files '*.cpp' '*.hpp' '*.h' '*.cu')

# The library is built for the C++ tests and again for the wheel; ccache makes the second free.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1
export CXX

.PHONY: program setup setup-torch demo test test-cpp test-python sanitize fuzz package bench lint \
  format gpu-deps gpu-check install clean

program:
	@scripts/setup.sh build
	cmake --preset release --log-level=WARNING
	cmake --build --preset release -j $(JOBS) --target orthonet_cli

setup:
	@scripts/setup.sh build test python

setup-torch: $(VENV)/torch.stamp

demo: program
	@scripts/demo.sh build/release/orthonet build/demo

test: test-cpp test-python

test-cpp: setup
	cmake --preset $(PRESET) --log-level=WARNING
	cmake --build --preset $(PRESET) -j $(JOBS)
	ctest --preset $(PRESET) -j $(JOBS)

test-python: package
	$(VENV)/bin/python -m pytest -q

sanitize: setup
	for preset in asan tsan; do \
	  cmake --preset $$preset --log-level=WARNING && cmake --build --preset $$preset -j $(JOBS) && \
	    ctest --preset $$preset -j $(JOBS) || exit 1; \
	done

# A brief, repeatable run; or a long one, with SECONDS_EACH=600.
fuzz: setup
	cmake --preset dev --log-level=WARNING
	cmake --build --preset dev -j $(JOBS) --target orthonet_cli
	scripts/fuzz.sh build/dev $(ONLY)

# Builds the wheel and installs it in the environment.
package: setup $(VENV)/tests.stamp
	$(VENV)/bin/pip install --quiet --no-build-isolation --force-reinstall --no-deps . \
	  -Cbuild-dir=build/wheel -Ccmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache \
	  -Ccmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON

# Either variable, if set, makes OpenBLAS run an old kernel, which would flatter us.
bench: package $(VENV)/bench.stamp
	@scripts/setup.sh bench
	cmake --preset release --log-level=WARNING -DORTHONET_BUILD_BENCHMARKS=ON
	cmake --build --preset release -j $(JOBS)
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(VENV)/bin/python bench/matrix.py $(ONLY)

# Run the first where there is a network, and the second where there is a GPU: see docs/cuda.md.
gpu-deps:
	@scripts/gpu-check.sh prepare

gpu-check:
	@scripts/gpu-check.sh run

lint: setup setup-torch
	@scripts/setup.sh lint bench
	clang-format-19 --dry-run --Werror $(CXX_FILES)
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy
	cmake --preset lint --log-level=WARNING -DPython_EXECUTABLE=$(abspath $(VENV))/bin/python
	scripts/tidy.sh build/lint

format: $(VENV)/tests.stamp
	@scripts/setup.sh lint
	clang-format-19 -i $(CXX_FILES)
	$(VENV)/bin/ruff format

install: program
	cmake --install build/release --prefix $(PREFIX)

clean:
	rm -rf build

$(VENV)/bin/pip:
	@scripts/setup.sh python
	python3 -m venv $(VENV)

$(VENV)/%.stamp: %/requirements.txt | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet -r $<
	@touch $@

$(VENV)/torch.stamp: tests/requirements-torch.txt $(VENV)/tests.stamp
	$(VENV)/bin/pip install --quiet -r $<
	@touch $@
