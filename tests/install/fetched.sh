#!/bin/sh
# Gets the checkout's last commit in each way that builds it anew, and runs a matmul with each.
set -eu
# shellcheck source=tests/install/outside.sh
. "$(dirname "$0")/outside.sh"
commit=$(git -C "$checkout" rev-parse HEAD)

# installs_package PIP_ARGUMENT
installs_package() {
    venv/bin/pip install --quiet --force-reinstall "$1"
    multiplies venv/bin/python -c 'import numpy, weft
print(*weft.matmul(numpy.arange(1.0, 7).reshape(2, 3), numpy.full(3, 2.0)).astype(int))'
    venv/bin/weft devices | grep '^cpu: '
}

as_cmake_project -DWEFT_URL="file://$checkout" -DWEFT_COMMIT="$commit"

python3 -m venv venv
venv/bin/pip install --quiet numpy
venv/bin/pip wheel --quiet --wheel-dir wheels project/_deps/weft-src
installs_package wheels/weft-*-abi3-*.whl
installs_package "git+file://$checkout@$commit"
echo "FetchContent, a wheel and pip from git each ran a matmul."
