#!/bin/sh
# Usage: run.sh FUZZER INPUTS RUNS
# Runs a fuzzer from the lines of INPUTS, RUNS times WEFT_TEST_EFFORT. An input that fails is left in this folder.
set -eu
corpus=$(mktemp -d)
trap 'rm -r "$corpus"' EXIT
number=0
while IFS= read -r line; do
    number=$((number + 1))
    printf %b "$line" >"$corpus/$number"
done <"$2"
"$1" -seed="${WEFT_TEST_SEED:-1}" -runs=$(($3 * ${WEFT_TEST_EFFORT:-1})) -max_len=1200 -timeout=20 -verbosity=0 \
    -print_funcs=0 -print_final_stats=1 "$corpus"
