#!/bin/sh
# Installs the build that the argument names, moves it, and uses it from outside the checkout.
set -eu
build=$(realpath "$1")
# shellcheck source=tests/install/outside.sh
. "$(dirname "$0")/outside.sh"

cmake --install "$build" --prefix "$folder/first" >/dev/null
mv first moved
library=$(find "$folder/moved" -name 'libweft.so.0')
libraries=$(dirname "$library")
export PKG_CONFIG_PATH="$libraries/pkgconfig"

as_cmake_project -DCMAKE_PREFIX_PATH="$folder/moved"

# shellcheck disable=SC2046 # The flags are separate words.
compile() { cc "$@" program.c $(pkg-config --cflags --libs weft) -Wl,-rpath,"$libraries" -o program; }
compile
multiplies ./program

# A program from a release whose weft_matmul_args ended at `d`.
mkdir older
cp -r moved/include/weft older
sed -i '/Mixture of experts: rows/,/^} weft_matmul_args;/c } weft_matmul_args;' older/weft/weft.h
if grep -q 'batch_invariant WEFT_ZERO' older/weft/weft.h; then echo "the struct was not shortened" && exit 1; fi
compile -I older
multiplies ./program

# One build must start on any machine.
if readelf -d "$library" moved/bin/weft | grep NEEDED | grep -Ev 'lib(c|m|dl|pthread)\.so|ld-linux'; then
    echo "weft links to more than the C library" && exit 1
fi
[ "$(moved/bin/weft --version)" = "weft $(pkg-config --modversion weft)" ]
for words in '^\.SS weft devices' '^\.SS weft run' 'sweep FAMILY'; do
    grep -q "$words" moved/share/man/man1/weft.1
done
