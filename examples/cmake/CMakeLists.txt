# Linker launchers came in 3.21. They work with the Makefile and Ninja generators.
cmake_minimum_required(VERSION 3.21)
project(lisp C)

set(sources ${CMAKE_CURRENT_SOURCE_DIR}/../../fixtures/lisp)
set(profile ${sources}/lisp.prof)
file(GLOB files ${sources}/*.c)
add_executable(lisp ${files})

find_program(HOTCOLD hotcold REQUIRED)
target_compile_options(lisp PRIVATE -ffunction-sections)
set_target_properties(lisp PROPERTIES
    C_LINKER_LAUNCHER "${HOTCOLD};link;-p;${profile};--"
    LINK_DEPENDS ${profile})
