cmake_minimum_required(VERSION 3.21)
project(lisp C)

set(sources ${CMAKE_CURRENT_SOURCE_DIR}/../../fixtures/lisp)
file(GLOB files ${sources}/*.c)
add_executable(lisp ${files})

# The hint is for a hotcold that has not been installed.
find_package(hotcold REQUIRED PATHS ${CMAKE_CURRENT_SOURCE_DIR}/../../cmake)
hotcold_layout(lisp PROFILE ${sources}/lisp.prof)
