find_library(BLAS_LIBRARY NAMES blas openblas)
if(BLAS_LIBRARY)
  add_executable(solver solver.c)
  target_compile_options(solver PRIVATE ${WARNINGS} -g)
  target_link_libraries(solver PRIVATE ${BLAS_LIBRARY})
endif()

add_executable(likelihood likelihood.c)
target_compile_options(likelihood PRIVATE -O2 -g ${WARNINGS})
target_compile_definitions(likelihood PRIVATE _GNU_SOURCE)
target_link_libraries(likelihood m)

include(tuning.cmake)
