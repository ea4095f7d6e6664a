# The unwinder against the compiler's tables, and against real execution.
foreach(proof against_tables against_truth print_places)
  add_executable(${proof} proof/${proof}.c)
  target_link_libraries(${proof} PRIVATE code)
endforeach()

set(SYSTEM_LIBS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
set(OPENBLAS ${SYSTEM_LIBS}/openblas-pthread)

# glibc's own tables are wrong for two assembly functions, which is most of its allowance.
add_test(NAME tables/libc COMMAND against_tables --list ${SYSTEM_LIBS}/libc.so.6 1000 98)
add_test(NAME tables/openblas COMMAND against_tables --list ${OPENBLAS}/libopenblas.so.0 20 99 7)
set_tests_properties(tables/libc tables/openblas PROPERTIES LABELS proof)

# step_through(NAME NEEDS PROGRAM KIND [COMMAND THAT SETS THE ENVIRONMENT...])
function(step_through name needs program kind)
  add_skippable_test(truth/${name} program ${needs} env OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 ${ARGN}
    $<TARGET_FILE:against_truth> $<TARGET_FILE:${program}> ${kind} step)
  set_tests_properties(truth/${name} PROPERTIES LABELS proof)
endfunction()

function(step_through_openblas family needs)
  step_through(openblas_${family} ${needs} kernels blas
    BLAS_LIBRARY=${OPENBLAS}/libblas.so.3 OPENBLAS_CORETYPE=${family})
endfunction()

foreach(kind awkward libc gmp fftw)
  step_through(${kind} ptrace kernels ${kind})
endforeach()
step_through(stripped_awkward ptrace kernels_bare awkward)
step_through(stripped_libc ptrace kernels_bare libc)
step_through_openblas(Prescott ptrace)
step_through_openblas(Nehalem ptrace)
step_through_openblas(Sandybridge ptrace,avx)
step_through_openblas(Haswell ptrace,avx2)
step_through_openblas(SkylakeX ptrace,avx512)
step_through(blis ptrace kernels blas BLAS_LIBRARY=${SYSTEM_LIBS}/blis-pthread/libblas.so.3)
step_through(mkl ptrace,mkl kernels blas sh -c [[BLAS_LIBRARY="$MKL_LIB/libmkl_rt.so" exec "$@"]] sh)

# Lines and inlined calls against LLVM's reading. Debian ships GCC's sanitizer library with its DWARF.
execute_process(COMMAND gcc -print-file-name=libasan.so
  OUTPUT_VARIABLE ASAN OUTPUT_STRIP_TRAILING_WHITESPACE)
set(COMPARE_LINES ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/proof/against_symbolizer.py $<TARGET_FILE:print_places>)
add_skippable_test(symbolizer/libasan program asan_dwarf ${COMPARE_LINES} ${ASAN} 7)
add_test(NAME symbolizer/flopwatch COMMAND ${COMPARE_LINES} $<TARGET_FILE:flopwatch> 3)
set_tests_properties(symbolizer/libasan symbolizer/flopwatch PROPERTIES LABELS proof)
