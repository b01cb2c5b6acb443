# shellcheck shell=sh
# Sourced by the tests of installing. It moves to an empty folder that has the README's program.
checkout=$(realpath "$(dirname "$0")/../..")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder" || exit
awk '/^```c$/ { inside = 1; next } inside && /^```/ { exit } inside' "$checkout/README.md" >program.c

# multiplies COMMAND...
multiplies() {
    said=$("$@")
    [ "$said" = "12 30" ] && return
    echo "$*: expected '12 30', but got '$said'"
    exit 1
}

# Builds and runs a user's CMake project, with these options.
as_cmake_project() {
    cmake -S "$checkout/tests/install/project" -B project -DPROGRAM="$folder/program.c" "$@"
    cmake --build project --parallel "$(getconf _NPROCESSORS_ONLN)" --target with_weft with_weft_static
    multiplies project/with_weft
    multiplies project/with_weft_static
}
