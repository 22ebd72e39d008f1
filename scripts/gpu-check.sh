#!/usr/bin/env bash
# Checks and times the CUDA kernels on a machine that has no network: see docs/cuda.md.
# Usage: [GPU_DEPS=folder] [PYTHON=python3] scripts/gpu-check.sh prepare|run|rehearse
set -euo pipefail
cd "$(dirname "$0")/.."
deps=$(realpath -m "${GPU_DEPS:-build/gpu-deps}")
python=${PYTHON:-python3}
build=$PWD/build/gpu-check

step() { printf '\n== %s (after %d s)\n' "$1" "$SECONDS"; }
fail() { echo "gpu-check: $1" >&2 && exit 1; }

# Debian's packages are only unpacked, and CMake finds them wherever the folder is moved.
prepare() {
  local packages=(libhwy-dev libfmt-dev libeigen3-dev nlohmann-json3-dev
    libfast-float-dev zlib1g-dev libgtest-dev libgmock-dev)
  mapfile -t -O ${#packages[@]} packages < <(apt-cache depends libhwy-dev libfmt-dev |
    awk '$1 == "Depends:" && $2 ~ /^lib(hwy|fmt)/ { print $2 }')
  downloads=$(mktemp -d)
  trap 'rm -rf "$downloads"' EXIT
  (cd "$downloads" && apt-get -qq download "${packages[@]}")
  mkdir -p "$deps"
  for package in "$downloads"/*.deb; do dpkg-deb --extract "$package" "$deps"; done
  "$python" -m pip install --quiet --no-compile --upgrade --target "$deps/python" \
    nanobind pytest nvidia-cuda-sanitizer-api
  rm -rf "$deps"/usr/share/{doc,man} "$deps"/python/nvidia/cu*/compute-sanitizer/{docs,x86}
  find "$deps" -xtype l -delete
  echo "gpu-check: copy $deps ($(du -sh "$deps" | cut -f1)) to the machine with the GPU"
}

compile() {
  [[ -d $deps/python ]] || fail "$deps is missing; make it with 'make gpu-deps' and a network"
  export PYTHONPATH=$build/package:$deps/python${PYTHONPATH:+:$PYTHONPATH}
  # The toolkit's own sanitizer comes first, since it is sure to suit the driver.
  PATH=$PATH:$(echo "$deps"/python/nvidia/cu*/bin)
  step "Build"
  # With a RUNPATH to the folder, the module would pass over a conda Python's newer libstdc++.
  cmake -S . -B "$build" --log-level=WARNING -DCMAKE_PREFIX_PATH="$deps/usr" \
    -DZLIB_USE_STATIC_LIBS=ON -DORTHONET_BUILD_CLI=OFF -DORTHONET_BUILD_TESTS=ON \
    -DORTHONET_BUILD_PYTHON=ON -DPython_EXECUTABLE="$(command -v "$python")" \
    -DCMAKE_MODULE_LINKER_FLAGS=-Wl,--disable-new-dtags
  export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}
  cmake --build "$build" --target orthonet_gpu cuda_tests _core
  rm -rf "$build/package" && mkdir "$build/package"
  cp -r python/orthonet "$build/package"
  cp "$build"/python/_core*.so "$build/package/orthonet"
}

check_results() {
  step "The kernels against the oracle"
  "$build/tests/cuda/cuda_tests" --gtest_brief=1
  step "PyTorch against the CPU"
  "$python" -m pytest --quiet --noconftest tests/python/test_cuda.py
}

sanitize() {
  step "compute-sanitizer: $1"
  compute-sanitizer --tool "$1" --error-exitcode 1 \
    "$build/tests/cuda/cuda_tests" --gtest_brief=1 --gtest_filter="$2"
}

case ${1:-} in
  prepare) prepare ;;
  run)
    "$python" -c 'import numpy, torch; exit(not torch.cuda.is_available())' ||
      fail "$python needs NumPy, and a PyTorch that sees a GPU"
    command -v nvcc >/dev/null || fail "nvcc is not on PATH"
    export ORTHONET_TEST_GPU=1
    compile
    check_results
    sanitize memcheck 'CudaKernels.*:-*EveryNamedWiring*'
    sanitize racecheck 'CudaKernels.StoreHalfPrecision:CudaKernels.DifferentiateSingularBlocks'
    sanitize synccheck 'CudaKernels.TakeAnyNumberOfRows'
    step "Benchmark"
    "$python" bench/gpu.py
    step "Passed"
    ;;
  rehearse)
    compile
    check_results
    step "The tools, without a GPU"
    compute-sanitizer --version
    "$python" bench/gpu.py --device cpu --sizes 16 --elements 4096
    step "Rehearsed; nothing ran on a GPU"
    ;;
  *) fail "say prepare, run or rehearse" ;;
esac
