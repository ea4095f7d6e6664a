add_executable(transpose transpose.c)
target_compile_options(transpose PRIVATE -O2 -g ${WARNINGS})
target_compile_definitions(transpose PRIVATE _GNU_SOURCE)
target_link_libraries(transpose library)
