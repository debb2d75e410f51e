# find_package(hotcold) gives two functions:
#
#   hotcold_layout(TARGET [PROFILE FILE...] [STARTUP FILE...] [RULES FILE...] [OPTIONS WORD...])
#   hotcold_layout_all([PROFILE FILE...] [STARTUP FILE...] [RULES FILE...] [OPTIONS WORD...])
#
# The first links the target through `hotcold link`, and again whenever one of the files changes. The second does that
# for every other program and shared library of the calling folder and those below it, even if they are defined later.
# Linker launchers work with the Makefile and Ninja generators.
if(CMAKE_VERSION VERSION_LESS 3.21)
  set(hotcold_FOUND FALSE)
  set(hotcold_NOT_FOUND_MESSAGE "hotcold needs the linker launchers of CMake 3.21 or later")
  return()
endif()

# A function keeps the policies that it was defined under, whatever the project's are.
cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

find_program(HOTCOLD_EXECUTABLE hotcold HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" REQUIRED)

# Sets `launcher` and `dependencies` from the arguments of either function.
function(_hotcold_read_arguments usage)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "PROFILE;STARTUP;RULES;OPTIONS")
  if(given_UNPARSED_ARGUMENTS OR NOT (given_PROFILE OR given_STARTUP OR given_OPTIONS))
    message(FATAL_ERROR "usage: ${usage}[PROFILE FILE...] [STARTUP FILE...] [RULES FILE...] [OPTIONS WORD...])")
  endif()
  set(launcher "${HOTCOLD_EXECUTABLE}" link ${given_OPTIONS})
  set(dependencies "")
  foreach(kind PROFILE STARTUP RULES)
    string(TOLOWER ${kind} option)
    foreach(file IN LISTS given_${kind})
      get_filename_component(file "${file}" ABSOLUTE)
      list(APPEND launcher "--${option}=${file}")
      if(EXISTS "${file}" OR NOT "--allow-missing-profile" IN_LIST given_OPTIONS)
        list(APPEND dependencies "${file}")
      else()
        # Make has no rule for a missing file. This configures again once it is there.
        file(GLOB found CONFIGURE_DEPENDS "${file}")
      endif()
    endforeach()
  endforeach()
  set(launcher ${launcher} -- PARENT_SCOPE)
  set(dependencies "${dependencies}" PARENT_SCOPE)
endfunction()

function(_hotcold_apply target launcher dependencies)
  set_property(TARGET ${target} PROPERTY HOTCOLD_IS_APPLIED TRUE)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${dependencies})
  foreach(language C CXX Fortran)
    set_property(TARGET ${target} PROPERTY ${language}_LINKER_LAUNCHER "${launcher}")
  endforeach()
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C,CXX,Fortran>:-ffunction-sections>)
endfunction()

function(hotcold_layout target)
  _hotcold_read_arguments("hotcold_layout(TARGET " ${ARGN})
  _hotcold_apply(${target} "${launcher}" "${dependencies}")
endfunction()

# Static and object libraries have no link, but their code needs its sections too.
function(_hotcold_apply_below folder)
  get_property(launcher DIRECTORY PROPERTY HOTCOLD_LAUNCHER)
  get_property(dependencies DIRECTORY PROPERTY HOTCOLD_DEPENDENCIES)
  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(type TARGET ${target} PROPERTY TYPE)
    get_property(is_applied TARGET ${target} PROPERTY HOTCOLD_IS_APPLIED)
    if(type MATCHES "^(EXECUTABLE|(SHARED|MODULE|STATIC|OBJECT)_LIBRARY)$" AND NOT is_applied)
      _hotcold_apply(${target} "${launcher}" "${dependencies}")
    endif()
  endforeach()
  get_property(folders DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(below IN LISTS folders)
    _hotcold_apply_below("${below}")
  endforeach()
endfunction()

function(hotcold_layout_all)
  _hotcold_read_arguments("hotcold_layout_all(" ${ARGN})
  set_property(DIRECTORY PROPERTY HOTCOLD_LAUNCHER "${launcher}")
  set_property(DIRECTORY PROPERTY HOTCOLD_DEPENDENCIES "${dependencies}")
  cmake_language(DEFER CALL _hotcold_apply_below "${CMAKE_CURRENT_SOURCE_DIR}")
endfunction()

cmake_policy(POP)
