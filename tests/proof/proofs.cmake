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

function(step_through name program kind)
  add_test(NAME truth/${name} COMMAND against_truth $<TARGET_FILE:${program}> ${kind} step)
  set_tests_properties(truth/${name} PROPERTIES SKIP_RETURN_CODE 77
    ENVIRONMENT "OPENBLAS_NUM_THREADS=1;MKL_NUM_THREADS=1;${ARGN}")
endfunction()

foreach(kind awkward libc gmp fftw)
  step_through(${kind} kernels ${kind})
endforeach()
step_through(stripped_awkward kernels_bare awkward)
step_through(stripped_libc kernels_bare libc)
foreach(family Prescott Nehalem Sandybridge Haswell SkylakeX)
  step_through(openblas_${family} kernels blas
    BLAS_LIBRARY=${OPENBLAS}/libblas.so.3 OPENBLAS_CORETYPE=${family})
endforeach()
step_through(blis kernels blas BLAS_LIBRARY=${SYSTEM_LIBS}/blis-pthread/libblas.so.3)
if(DEFINED ENV{MKL_LIB})
  step_through(mkl kernels blas BLAS_LIBRARY=$ENV{MKL_LIB}/libmkl_rt.so)
endif()

# Lines and inlined calls against LLVM's reading. Debian ships GCC's sanitizer library with its DWARF.
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
  OUTPUT_VARIABLE ASAN OUTPUT_STRIP_TRAILING_WHITESPACE)
function(compare_lines name file stride)
  add_test(NAME symbolizer/${name} COMMAND Python3::Interpreter
    ${CMAKE_CURRENT_SOURCE_DIR}/proof/against_symbolizer.py $<TARGET_FILE:print_places> ${file} ${stride})
  set_tests_properties(symbolizer/${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()
compare_lines(libasan ${ASAN} 7)
compare_lines(flopwatch $<TARGET_FILE:flopwatch> 3)
