#!/usr/bin/env bash
# Runs clang-tidy on every C++ file of a build. Most of its time goes on system headers, so it reads
# each folder as one unit; names in anonymous namespaces must therefore be unique within a folder.
# Usage: scripts/tidy.sh BUILD [FOLDER...]
set -euo pipefail
cd "$(dirname "$0")/.."
export BUILD=$1
shift

tidy() {
  local first=$1 file others=()
  shift
  for file in "$@"; do others+=("--extra-arg=-include$PWD/$file"); done
  clang-tidy-19 -p "$BUILD" --quiet --extra-arg=-DHWY_COMPILE_ONLY_STATIC \
    --extra-arg=-fno-caret-diagnostics --extra-arg=-Wno-deprecated-declarations "${others[@]}" "$first"
}
export -f tidy

# A program, or a file that Highway includes once for each target, is a unit by itself.
git ls-files -- "${@:-.}" | grep '\.cpp$' | while read -r file; do
  if grep -qE 'foreach_target|^int main\(|LLVMFuzzer' "$file"; then
    echo "$file $file"
  else
    echo "${file%/*} $file"
  fi
done | awk '{ units[$1] = units[$1] " " $2 } END { for (unit in units) print units[unit] }' |
  sort | xargs -L 1 -P "${JOBS:-$(getconf _NPROCESSORS_ONLN)}" bash -c 'tidy "$@"' tidy
