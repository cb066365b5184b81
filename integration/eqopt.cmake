# Runs eqopt in every C and C++ compile, and every LTO link, of the targets that are defined afterwards.
#
#   include(path/to/eqopt.cmake)                                 in CMakeLists.txt, after project()
#   cmake -DCMAKE_PROJECT_INCLUDE=path/to/eqopt.cmake ...        without changing the project
include_guard(GLOBAL)
find_program(EQOPT eqopt REQUIRED)
set(EQOPT_OPTIONS "" CACHE STRING "The options of eqopt's plugin, such as effort=max")

function(eqopt_flags tool result)
  execute_process(COMMAND "${EQOPT}" flags ${tool} "--options=${EQOPT_OPTIONS}"
    WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}" OUTPUT_VARIABLE flags OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
  # As one item, since CMake drops an option that it has seen before, such as -mllvm.
  set(${result} "SHELL:${flags}" PARENT_SCOPE)
endfunction()

foreach(language C CXX)
  if(CMAKE_${language}_COMPILER_LOADED AND NOT CMAKE_${language}_COMPILER_ID STREQUAL "Clang")
    message(FATAL_ERROR "eqopt needs clang, and the ${language} compiler is ${CMAKE_${language}_COMPILER}")
  endif()
endforeach()

eqopt_flags(clang eqopt_compile_flags)
eqopt_flags(lld eqopt_link_flags)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${eqopt_compile_flags}>")
string(TOUPPER "${CMAKE_BUILD_TYPE}" eqopt_build_type)
if("${CMAKE_C_FLAGS} ${CMAKE_CXX_FLAGS} ${CMAKE_C_FLAGS_${eqopt_build_type}} ${CMAKE_CXX_FLAGS_${eqopt_build_type}}" MATCHES "-flto")
  add_link_options("${eqopt_link_flags}")
else()
  add_link_options("$<$<BOOL:$<TARGET_PROPERTY:INTERPROCEDURAL_OPTIMIZATION>>:${eqopt_link_flags}>")
endif()
# The flags hold a digest of eqopt, so an upgrade has to configure again.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${EQOPT}")
