# Writes a C initialiser, `[number] = "name",` for each system call that the C library knows.
function(write_syscall_names output)
  execute_process(
    COMMAND ${CMAKE_C_COMPILER} -dM -E -include sys/syscall.h -x c /dev/null
    OUTPUT_VARIABLE macros)
  string(REGEX MATCHALL "__NR_[a-z0-9_]+ [0-9]+" calls "${macros}")
  list(SORT calls)
  list(TRANSFORM calls REPLACE "__NR_(.+) ([0-9]+)" "[\\2] = \"\\1\",\n")
  list(JOIN calls "" text)
  file(GENERATE OUTPUT ${output} CONTENT "${text}")
endfunction()
