#!/usr/bin/env bash
# Fuzzes each parser under AddressSanitizer and UndefinedBehaviorSanitizer: for a fixed number of
# runs from a fixed seed or, if SECONDS_EACH is set, for that long on a corpus that is kept.
# Usage: scripts/fuzz.sh BUILD [PARSER...], where BUILD holds the library and the program.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$1
shift
(($#)) || set -- csv npy idx wiring model
work=$build/fuzz
mkdir -p "$work"

# The parsers, and the code that trusts what they read, are instrumented as one unit, which is far
# quicker to compile than its files. The rest, with the slow kernels, comes from the library.
printf '#include "%s"\n' src/io/*.cpp src/transform/{transform,wiring}.cpp \
  src/core/text.cpp src/export/c_{file,model}.cpp \
  src/model/{dates,embedding,encoder,levels,model,network,table}.cpp tests/fuzz/parsers.cpp >"$work/unit.cpp"
sanitize=(-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
# GCC, which may have built the library, leaves constraints out of templates' names.
ccache clang++-19 -std=c++20 -fclang-abi-compat=17 "${OPTIMIZE:--O0}" -g1 "${sanitize[@]}" \
  -D_GLIBCXX_ASSERTIONS -I. -Isrc -Iinclude -c "$work/unit.cpp" -o "$work/unit.o"
clang++-19 "${sanitize[@]}" "$work/unit.o" "$build/src/liborthonet.a" -lhwy -lfmt -lz -o "$work/fuzzer"

rm -rf "$work/seeds" "$work/brief"
tests/fuzz/seeds.sh "$build/orthonet" "$work/seeds"
for parser; do
  if [[ ${SECONDS_EACH:-} ]]; then
    corpus=$work/corpus/$parser limits=("-max_total_time=$SECONDS_EACH")
  else
    corpus=$work/brief/$parser limits=(-seed=1 -runs=3000 -reload=0)
  fi
  mkdir -p "$corpus"
  ORTHONET_PARSER=$parser "$work/fuzzer" "${limits[@]}" -timeout=60 \
    -artifact_prefix="$work/$parser-" "$corpus" "$work/seeds/$parser" 2>"$work/$parser.log" ||
    { tail -n 80 "$work/$parser.log" && exit 1; }
  echo "fuzz: $parser: $(tail -n 1 "$work/$parser.log")"
done
