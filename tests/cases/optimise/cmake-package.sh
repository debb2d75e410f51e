#!/bin/bash
# The CMake package covers a whole project, whose policies are old.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/optimise.sh"
need cmake

hotcold optimise -q --train='./app ./plugin.so' -- make -s >/dev/null
cd ..
printf '%s\n' 'cmake_minimum_required(VERSION 3.1)' 'project(all C)' "find_package(hotcold REQUIRED PATHS $root/cmake)" \
    'hotcold_layout_all(PROFILE project/hotcold.prof OPTIONS --blocks)' 'add_subdirectory(project)' \
    'hotcold_layout(plugin OPTIONS --instrument)' >CMakeLists.txt
cmake -B build -DCMAKE_C_FLAGS='-O2 -fPIC' >configure.log
expect_status 0 cmake --build build
expect_laid_out build/project/{app,libwork.so}
is_counting build/project/libplugin.so
expect_equal "$(build/project/app project/plugin.so)" "$app_result"
touch project/hotcold.prof
expect_match 'Linking C shared library libwork.so' <(cmake --build build)
