#!/usr/bin/env bash
# Learns a 256-point DCT from examples, checks it on new rows and times it.
# Usage: scripts/demo.sh PROGRAM FOLDER
set -euo pipefail
export LC_ALL=C
PATH=$(cd "$(dirname "$1")" && pwd):$PATH
mkdir -p "$2"
cd "$2"

say() { printf '\n# %s\n' "$*"; }
show() { printf '$ %s\n' "$*" && "$@"; }

# Writes ROWS random rows to FILE, and their DCTs, summed term by term, to another.
random_rows_and_dcts() {
  awk -v rows="$1" -v inputs="$2" -v targets="$3" 'BEGIN {
    n = 256; pi = atan2(0, -1); srand(rows)
    for (r = 0; r < rows; r++) {
      for (i = 0; i < n; i++) {
        x[i] = 2 * rand() - 1
        printf "%.17g%s", x[i], (i < n - 1 ? "," : "\n") > inputs
      }
      for (k = 0; k < n; k++) {
        sum = 0
        for (i = 0; i < n; i++) sum += x[i] * cos(pi * (2 * i + 1) * k / (2 * n))
        printf "%.17g%s", sum * sqrt((k ? 2 : 1) / n), (k < n - 1 ? "," : "\n") > targets
      }
    }
  }'
}

# Fails unless the numbers in two files agree.
compare() {
  paste -d, "$1" "$2" | awk -F, '{
    for (i = 1; i <= NF / 2; i++) { error += ($i - $(i + NF / 2))^2; size += $(i + NF / 2)^2 }
  } END {
    printf "relative error over %d rows: %.1e\n", NR, sqrt(error / size)
    exit !(NR > 0 && error < 1e-12 * size)
  }'
}

say "Make 40 examples of a 256-point DCT: far fewer rows than columns."
show random_rows_and_dcts 40 inputs.csv targets.csv

say "Learn the rotations of the fast network, starting from the identity."
show orthonet fit inputs.csv targets.csv --wiring dct2 -o learned.safetensors

say "Check it on 20 new rows, forward and back."
show random_rows_and_dcts 20 new.csv expected.csv
show orthonet apply learned.safetensors new.csv -o result.csv
show compare result.csv expected.csv
show orthonet apply learned.safetensors result.csv --inverse -o restored.csv
show compare restored.csv new.csv

say "Time it beside the product with the same matrix."
show orthonet bench learned.safetensors --threads 1

say "The files are in $2."
