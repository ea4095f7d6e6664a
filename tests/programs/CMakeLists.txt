# Programs to profile. They are built as users build theirs, without sanitizers.
enable_language(CXX)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-O2 -g "$<$<COMPILE_LANGUAGE:C>:${WARNINGS};-Wno-unused-parameter>")

add_library(awkward SHARED awkward.S)
add_library(awkward_stripped SHARED awkward.S)
target_link_options(awkward_stripped PRIVATE -s)
set_target_properties(awkward awkward_stripped PROPERTIES LINKER_LANGUAGE C)

# program(NAME SOURCE [LIBRARIES ...] [OPTIONS ...]); the options go to compiler and linker.
# The linker's own flags go among the libraries.
function(program name source)
  cmake_parse_arguments("" "" "" "LIBRARIES;OPTIONS" ${ARGN})
  add_executable(${name} ${source})
  target_link_libraries(${name} ${_LIBRARIES})
  target_compile_options(${name} PRIVATE ${_OPTIONS})
  target_link_options(${name} PRIVATE ${_OPTIONS})
endfunction()

set(NO_TABLES -fno-asynchronous-unwind-tables -g0)
program(kernels kernels.c LIBRARIES awkward fftw3 gmp m dl)
program(kernels_bare kernels.c LIBRARIES awkward_stripped fftw3 gmp m dl -s OPTIONS ${NO_TABLES})
program(timing timing.c)
program(timing_unoptimised timing.c OPTIONS -O0)
program(timing_static timing.c OPTIONS -static)
program(timing_sanitized timing.c OPTIONS -fsanitize=address)
program(stacks stacks.c LIBRARIES awkward)
program(stacks_untabled stacks.c LIBRARIES awkward_stripped -no-pie
  OPTIONS ${NO_TABLES} -fstack-clash-protection)
program(lives lives.c LIBRARIES pthread m dl)
program(confined confined.c)
program(names names.cpp)
program(sources sources.c)

foreach(which first second)
  add_library(plugin_${which} MODULE plugin.c)
  target_compile_definitions(plugin_${which} PRIVATE PLUGIN_WORK=${which}_work)
endforeach()
