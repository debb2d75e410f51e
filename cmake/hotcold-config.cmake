# find_package(hotcold) gives one function:
#
#   hotcold_layout(TARGET [PROFILE FILE...] [STARTUP FILE...] [RULES FILE...] [OPTIONS WORD...])
#
# It links the target through `hotcold link`, and again whenever one of the files changes. Linker launchers work with
# the Makefile and Ninja generators.
if(CMAKE_VERSION VERSION_LESS 3.21)
  set(hotcold_FOUND FALSE)
  set(hotcold_NOT_FOUND_MESSAGE "hotcold needs the linker launchers of CMake 3.21 or later")
  return()
endif()

find_program(HOTCOLD_EXECUTABLE hotcold HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" REQUIRED)

function(hotcold_layout target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "PROFILE;STARTUP;RULES;OPTIONS")
  if(given_UNPARSED_ARGUMENTS OR NOT (given_PROFILE OR given_STARTUP OR given_OPTIONS))
    message(FATAL_ERROR "usage: hotcold_layout(TARGET [PROFILE FILE...] [STARTUP FILE...] [RULES FILE...] [OPTIONS WORD...])")
  endif()
  set(launcher "${HOTCOLD_EXECUTABLE}" link ${given_OPTIONS})
  foreach(kind PROFILE STARTUP RULES)
    string(TOLOWER ${kind} option)
    foreach(file IN LISTS given_${kind})
      get_filename_component(file "${file}" ABSOLUTE)
      list(APPEND launcher "--${option}=${file}")
      if(EXISTS "${file}" OR NOT "--allow-missing-profile" IN_LIST given_OPTIONS)
        set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${file}")
      else()
        # Make has no rule for a missing file. This configures again once it is there.
        file(GLOB found CONFIGURE_DEPENDS "${file}")
      endif()
    endforeach()
  endforeach()
  list(APPEND launcher --)
  foreach(language C CXX Fortran)
    set_property(TARGET ${target} PROPERTY ${language}_LINKER_LAUNCHER "${launcher}")
  endforeach()
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C,CXX,Fortran>:-ffunction-sections>)
endfunction()
