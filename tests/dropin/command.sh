#!/bin/bash
# `weft run` as a user meets it. Arguments: the command, and sample.c built for cuBLAS 13 and for 12.
# shellcheck disable=SC2016,SC2317 # Inner shells expand their own words, and `expect` calls the functions.
set -u
weft=$1 sample=$2 sample_12=$3
built=$(dirname "$weft")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder" || exit
failures=0

# expect EXIT_CODE PATTERN COMMAND...
expect() {
    local code=$1 pattern=$2 said
    shift 2
    said=$("$@" 2>&1)
    [[ $? == "$code" && $said =~ $pattern ]] && return
    printf 'FAILED: %s\nwanted code %s and /%s/, and got:\n%s\n' "$*" "$code" "$pattern" "$said"
    failures=$((failures + 1))
}

# The program's own code, output and options.
expect 0 '^weft: saw no cuBLAS matmul.*statically' "$weft" run -- true
expect 7 '^--help.weft: saw no' "$weft" run sh -c 'echo "$0"; exit 7' --help
expect 2 'needs a program' "$weft" run --verify
expect 127 '^weft: ./absent: No such file or directory$' "$weft" run -- ./absent
expect 126 'Permission denied$' "$weft" run -- "$folder"
expect 0 'libweft.so.0:.*/libweft_cublas.so' env LD_PRELOAD="$built/libweft.so.0" "$weft" run -- printenv LD_PRELOAD
expect 5 'stopped' "$weft" run -- sh -c 'trap "echo stopped; exit 5" TERM; (kill -TERM $PPID); for i in $(seq 100); do sleep 0.1; done'

# One report for all processes, whichever release they use and however they end.
expect 0 'took 0 of 6 .*left 6 where weft expected no gain$' env WEFT_SOLVERS='cublaslt' "$weft" run -- "$sample"
expect 0 '^weft: took 12 of 12 cuBLAS matmuls$' "$weft" run --always -- sh -c '"$0" && "$1"' "$sample" "$sample_12"
expect 137 'took 6 of 6' "$weft" run --always -- "$sample" killed
expect 0 'took 6 of 6' env WEFT_RUN_ALWAYS=1 LD_PRELOAD="$built/libweft_cublas.so" "$sample"
expect 0 "took 0 of 6.*trouble: weft_open: .*'-cublas,nonsense'" env WEFT_SOLVERS=nonsense "$weft" run -- "$sample"

# A ledger's path that has come to name another file.
echo precious > other
expect 0 'took 6 of 6' "$weft" run --always -- env WEFT_RUN_LEDGER=other "$sample"
expect 0 '^precious$' cat other

mkdir 'with space'
cp "$weft" "$built"/libweft{_cublas.so,.so.0} 'with space'
expect 0 'took 6 of 6' 'with space/weft' run --always -- "$sample"
rm 'with space/libweft_cublas.so'
expect 1 'there is no libweft_cublas.so' 'with space/weft' run -- true

expect 0 'wrote 2 problems to list' "$weft" run --always --record list -- sh -c '"$0" && "$0"' "$sample"
expect 0 '
matmul f32 4x5x7 [^#]*# calls: 8, taken: 8
matmul f32 4x5x2 [^#]*# calls: 4, taken: 4$' cat list
expect 0 '' env WEFT_SOLVERS=cublaslt "$weft" run --record left -- "$sample"
expect 0 '# calls: 4, taken: 0.*# calls: 2, taken: 0$' cat left
expect 0 '[1-9] passed, 0 failed' "$weft" check --device cpu list
expect 0 '' env STANDIN_BENCHMARK=1 "$weft" tune --device cuda --wisdom tuned 'matmul f32 4x5x7 alpha=2 beta=2 c_is_d'
expect 0 'took 4 of 6' env WEFT_WISDOM=tuned "$weft" run -- "$sample"
expect 1 '^weft: absent/list: No such file or directory$' "$weft" run --record absent/list -- echo started
expect 1 'No space left' "$weft" run --record /dev/full -- true

# The permissions that each mode gives.
precision_of() {
    "$weft" run --record list -- "$sample" "$1" 2> /dev/null && { grep -o -m1 'precision=[^ ]*' list || echo none; }
}
expect 0 '^none$' precision_of default
expect 0 '^precision=tf32$' precision_of tf32
expect 0 '^precision=native$' precision_of pedantic
NVIDIA_TF32_OVERRIDE=0 expect 0 '^none$' precision_of tf32

expect 0 'took 6 of 6.*verified 2 problems, of which 0 differed' "$weft" run --always --verify -- "$sample"
expect 1 'matmul f32 4x5x7 .* differs in batch 0 at .*took 0 of 6.*of which 2 differed' \
    "$weft" run --always --verify -- "$sample" wrong

exit $((failures > 0))
