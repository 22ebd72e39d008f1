#!/usr/bin/env bash
# Writes the first inputs of each parser into FOLDER/PARSER.
# Usage: tests/fuzz/seeds.sh PROGRAM FOLDER
set -euo pipefail
orthonet=$(realpath "$1")
fixtures=$(realpath "$(dirname "$0")/../fixtures")
mkdir -p "$2"/{csv,npy,idx,wiring,model}
cd "$2"

# The first byte of a table or an array is the harness's options.
printf '\0a,b,c\n1,2.5,-3\n4,5e-1,NA\n\n7,8,9\n' >csv/plain
printf '\0\xef\xbb\xbfTitle\r\n"x";"y ""z"""\r\nm;s\r\n1,5;1.234,5\r\n2,25;\xe2\x88\x923\r\n' >csv/european
printf '\0,day,kind,price\n0,2024-01-31 12:00,"a,\nb",$5\n1,3 Feb 24,c,(7%%)\n2,1/2/2024,?,-\n' >csv/mixed
printf '\40# a b\n1  2\t3\n4 5 6\n## end\n' >csv/spaces
printf '\0value\n1,5\n2,05\n3\n' >csv/signal
printf '\20\xff\xfe1\0\t\0002\0\n\0003\0\t\0004\0' >csv/utf16

npy() { # OPTIONS DTYPE FORTRAN SHAPE BYTES
  printf "$1\x93NUMPY\1\0\106\0%-69s\n%0$5d" "{'descr': '$2', 'fortran_order': $3, 'shape': ($4), }" 7
}
npy '\0' '<f8' False '2, 3' 48 >npy/doubles
npy '\1' '>c8' True '2, 2, 2' 64 >npy/fortran
npy '\16' '<f2' False '12,' 24 >npy/signal
printf '\0\0\0\10\3\0\0\0\2\0\0\0\2\0\0\0\2abcdefgh' >idx/images
printf '\17\0\0\15\1\0\0\0\6%024d' 7 >idx/signal

cat >wiring/every_key <<'JSON'
{"name": "w", "size": 4, "inputs": [1, 0, 2], "blocks": {"add": [[1, 1], [1, -1]]}, // comment
 "stages": [{"block": "add", "pairs": [[0, 3], [1, 2]]}, [[0, 1, [[0, 2], [1, 0]]], [3, 2]],
            {"scales": [0.5, 1, -1, 2]}], "outputs": [0, 3]}
JSON

cp -f "$fixtures/transform-v1.safetensors" model/
table() { printf 'x,kind,day,y\n' && for i in 1 2 3 4 5 6; do echo "$i.5,k$((i % 2)),2024-0$i-1$i,$((i % 3))"; done; }
train() { table | "$orthonet" train - --target y --epochs 1 --networks 1 --hidden 2 "$@"; }
{
  "$orthonet" make dct2 --size 8 -o model/dct
  "$orthonet" make random --size 32 -o model/random
  "$orthonet" inspect model/random --wiring wiring/random
  train --task classification -o model/classifier
  train --task regression --ignore kind,day --scaling shared --layer butterfly -o model/butterfly
} >/dev/null
