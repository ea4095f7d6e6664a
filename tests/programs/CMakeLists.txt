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
program(numerics numerics.c LIBRARIES pthread)
program(numerics_unoptimised numerics.c LIBRARIES pthread OPTIONS -O0)
program(numerics_native numerics.c LIBRARIES pthread OPTIONS -O3 -march=native)
program(timing timing.c)
program(timing_unoptimised timing.c OPTIONS -O0)
program(timing_static timing.c OPTIONS -static)
program(timing_sanitized timing.c OPTIONS -fsanitize=address)
program(stacks stacks.c LIBRARIES awkward)
program(stacks_untabled stacks.c LIBRARIES awkward_stripped -no-pie
  OPTIONS ${NO_TABLES} -fstack-clash-protection)
program(lives lives.c LIBRARIES pthread m dl)
program(habits habits.c LIBRARIES pthread m dl rt -Wl,-z,now)
program(turmoil turmoil.cpp LIBRARIES pthread dl)
program(crowded crowded.c LIBRARIES pthread)
program(confined confined.c)
program(limits limits.c OPTIONS -O3 -march=native -fopenmp)
program(names names.cpp)
program(sources sources.c)

foreach(which first second)
  add_library(plugin_${which} MODULE plugin.c)
  target_compile_definitions(plugin_${which} PRIVATE PLUGIN_WORK=${which}_work)
endforeach()

add_library(application SHARED plugin.c)
target_compile_definitions(application PRIVATE PLUGIN_WORK=application_work)
target_link_options(application PRIVATE LINKER:--strip-debug)
program(launcher launcher.c LIBRARIES application -s)

set(SYSTEM_LIBS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
set(CALLED fftw3 fftw3f pthread dl m)
program(calls calls.c LIBRARIES lapack blas ${CALLED} OPTIONS -fopenmp)
program(calls_without_plt calls.c LIBRARIES lapack blas ${CALLED} OPTIONS -fopenmp -fno-plt)
program(calls_static_blas calls.c OPTIONS -fopenmp
  LIBRARIES ${SYSTEM_LIBS}/lapack/liblapack.a ${SYSTEM_LIBS}/blas/libblas.a gfortran ${CALLED})
program(calls_static_openblas calls.c OPTIONS -fopenmp
  LIBRARIES ${SYSTEM_LIBS}/openblas-pthread/libopenblas.a gfortran ${CALLED})
list(TRANSFORM CALLED PREPEND -l)
add_custom_command(OUTPUT calls_llvm_openmp DEPENDS calls.c truth.h
  COMMAND clang -O2 -g -w -fopenmp -D_GNU_SOURCE ${CMAKE_CURRENT_SOURCE_DIR}/calls.c
    -o calls_llvm_openmp -llapack -lblas ${CALLED})
add_custom_target(llvm_openmp ALL DEPENDS calls_llvm_openmp)
program(own_blas own_blas.c)
program(lapacke_calls lapacke.c LIBRARIES lapacke)

program(tune_trials tune_trials.c LIBRARIES cli)
program(tunable tunable.c LIBRARIES library)

program(regions regions.c LIBRARIES library pthread)
foreach(mpi ompi mpich)
  pkg_check_modules(${mpi} REQUIRED IMPORTED_TARGET ${mpi})
  program(ranks_${mpi} ranks.c LIBRARIES library PkgConfig::${mpi})
endforeach()
program(steps steps.c LIBRARIES library blas m)
program(arithmetic arithmetic.c LIBRARIES library)

add_library(wheel_blas MODULE wheel_blas.c)
add_library(parallel_products MODULE parallel_products.c)
target_compile_options(parallel_products PRIVATE -fopenmp)
target_link_libraries(parallel_products blas -fopenmp)

program(counted_handlers counted/handlers.c LIBRARIES dl m rt)
program(counted_unwinding counted/unwinding.cpp LIBRARIES pthread)
program(counted_code counted/code.c LIBRARIES dl pthread)
program(counted_processes counted/processes.c LIBRARIES m pthread)
add_library(restartable MODULE counted/restartable.c)
foreach(scale 2 3)
  add_library(scaled_${scale} MODULE counted/scaled.c)
  target_compile_definitions(scaled_${scale} PRIVATE SCALE=${scale})
endforeach()

program(unharmed_signals unharmed/signals.c LIBRARIES pthread rt -Wl,-z,now OPTIONS -fno-stack-protector)
program(unharmed_memory unharmed/memory.c LIBRARIES pthread)
program(unharmed_system unharmed/system.c LIBRARIES pthread uring ${SYSTEM_LIBS}/blas/libblas.a -Wl,-z,now)
add_library(newer_libc MODULE unharmed/newer_libc.c)
add_library(clobbering MODULE unharmed/clobbering.c)
