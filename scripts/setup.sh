#!/usr/bin/env bash
# Installs the system packages that a job needs and this machine lacks, saying so first.
# Usage: scripts/setup.sh [build] [test] [cross] [python] [lint] [bench]
set -euo pipefail

debian_packages() {
  case $1 in
    build) echo g++ cmake ninja-build libhwy-dev libeigen3-dev libcli11-dev libfmt-dev \
      nlohmann-json3-dev libfast-float-dev zlib1g-dev ;;
    test) echo libgtest-dev libgmock-dev ccache clang-19 libclang-rt-19-dev ;;
    cross) echo gcc-arm-none-eabi libnewlib-dev ;;
    lint) echo clang-format-19 clang-tidy-19 ;;
    python) echo python3-venv python3-dev ;;
    bench) echo libfftw3-dev pkg-config time ;;
    *) echo "setup: no group named '$1'" >&2 && return 1 ;;
  esac
}

homebrew_packages() {
  case $1 in
    build) echo cmake ninja highway eigen cli11 fmt nlohmann-json fast_float ;;
    test) echo googletest ccache ;;
    cross) echo arm-none-eabi-gcc ;;
    lint) echo llvm@19 ;;
    python) echo python ;;
    bench) echo fftw pkgconf ;;
    *) echo "setup: no group named '$1'" >&2 && return 1 ;;
  esac
}

if command -v apt-get >/dev/null; then
  packages() { debian_packages "$1"; }
  installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }
  install() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    [[ $EUID == 0 ]] || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
  }
elif command -v brew >/dev/null; then
  packages() { homebrew_packages "$1"; }
  installed() { brew list --versions "$1" >/dev/null; }
  install() { brew install "$@"; }
else
  echo "setup: neither apt-get nor Homebrew is here; CMake will download the libraries it lacks."
  exit 0
fi

missing=()
for group in "$@"; do
  wanted=$(packages "$group")
  for package in $wanted; do
    installed "$package" || missing+=("$package")
  done
done
if ((${#missing[@]})); then
  echo "setup: installing ${missing[*]}"
  install "${missing[@]}"
fi
