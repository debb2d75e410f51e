#!/bin/bash
# examples/cmake.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

need cmake make
copy_example cmake
cmake -B build -DCMAKE_BUILD_TYPE=Release
expect_example_builds build/lisp cmake --build build
