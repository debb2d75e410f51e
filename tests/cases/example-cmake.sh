#!/bin/bash
# examples/cmake.
# shellcheck source=../harness.sh
. "$(dirname "$0")/../harness.sh"
# shellcheck source=../link.sh
. "$root/tests/link.sh"

need cmake make
copy_example cmake
cmake -B build -DCMAKE_BUILD_TYPE=Release
expect_example_builds build/lisp cmake --build build
