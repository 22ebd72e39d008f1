# Shortcuts over CMake's presets. Each installs the system packages that it lacks, saying so first.
PRESET ?= dev
PREFIX ?= /usr/local
BUILD := build/$(PRESET)
VENV := build/venv
JOBS := $(shell getconf _NPROCESSORS_ONLN)
CXX_FILES = $(shell git ls-files '*.cpp' '*.hpp' '*.h')

.PHONY: program setup demo test bench lint format install clean

program:
	@scripts/setup.sh build
	cmake --preset release --log-level=WARNING
	cmake --build --preset release -j $(JOBS) --target orthonet_cli

setup:
	@scripts/setup.sh build test

demo: program
	@scripts/demo.sh build/release/orthonet build/demo

test: setup
	cmake --preset $(PRESET) --log-level=WARNING
	cmake --build --preset $(PRESET) -j $(JOBS)
	ctest --preset $(PRESET) -j $(JOBS)

# Either variable, if set, makes OpenBLAS run an old kernel, which would flatter us.
bench: $(VENV)/bench.stamp
	@scripts/setup.sh build bench
	cmake --preset release --log-level=WARNING -DORTHONET_BUILD_BENCHMARKS=ON
	cmake --build --preset release -j $(JOBS)
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE \
	  $(VENV)/bin/python bench/transforms.py build/release/bench/native_cases.so

# clang-tidy runs beside the compiler, in `make test PRESET=ci`.
lint: $(VENV)/lint.stamp
	@scripts/setup.sh lint
	clang-format-19 --dry-run --Werror $(CXX_FILES)
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy

format: $(VENV)/lint.stamp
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

$(VENV)/bench.stamp: bench/requirements.txt | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet -r $<
	@touch $@

$(VENV)/lint.stamp: | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet ruff mypy numpy
	@touch $@
