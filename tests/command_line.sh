#!/bin/sh
# The commands as a user runs them: their exit codes, and what they say. The argument is the weft to run.
weft=$1
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
export WEFT_DEVICE=cpu
failed=0

# expect CODE PATTERN ARGUMENT...
expect() {
    code=$1 pattern=$2
    shift 2
    "$weft" "$@" >"$folder/said" 2>&1
    got=$?
    [ "$got" = "$code" ] && grep -q -e "$pattern" "$folder/said" && return
    echo "weft $*: expected exit code $code and '$pattern', but got $got and:"
    cat "$folder/said"
    failed=1
}

expect 0 '^weft [0-9]' --version
expect 2 '^Usage'
expect 2 "'chekc' is not a command" chekc
for command in devices check bench explain tune; do
    expect 0 "^Usage: weft $command" $command --help
    expect 2 "see 'weft $command --help'" $command --no-such-option
done
expect 0 '^cpu: ' devices

expect 0 '^  plan  *general' explain --solver general matmul half 8x8x8 bias
expect 2 "'layuot=nt'" explain matmul f32 8x8x8 layuot=nt
expect 2 "the operation 'gemm' needs one of: matmul" explain gemm f32 8x8x8
expect 2 'even number of columns' explain 'matmul f32 8x7x8 act=swiglu'
expect 2 "solver 'nonesuch'" explain --solver nonesuch dot f32 8
expect 2 'must be a whole number' explain --scratch-limit -1 dot f32 8

expect 0 '^[1-9][0-9]* passed, 0 failed, 0 skipped$' check --data special matmul f32 9x9x9
expect 0 '^1 skipped: .*--skip' check --skip general --solver '*' matmul f64 99x99x99 batch=2 --seed 3f2a
expect 1 'nothing was checked' check --capture matmul f32 9x9x9
expect 2 'names no section' check --only nonesuch

printf '[one]\nmatmul f32 9x9x9\ndot f32 99\n\n[two]\nnrm2 i8 9\n' >"$folder/list"
expect 2 'list:6: ' bench "$folder/list"
expect 0 '^{"family": "one", "problem": "dot f32 99", "solver": ".*"floor_us": [0-9]' bench --json --quick --family one "$folder/list"
expect 2 'No such file' bench "$folder/nonesuch"

expect 2 'needs a file to save to' tune dot f32 99
expect 2 'not wisdom' tune --wisdom "$folder/list" dot f32 99
expect 0 'general: .* 0 rejected' tune --wisdom "$folder/wisdom" --solver general matmul f32 32x32x32 b_is_a
expect 2 'missing: No such file' bench --wisdom "$folder/missing" dot f32 99
expect 0 'already tuned' tune --wisdom "$folder/wisdom" matmul f32 32x32x32 b_is_a
export WEFT_WISDOM="$folder/wisdom"
expect 0 '^  wisdom  *general' explain matmul f32 32x32x32 layout=nt
exit $failed
