# Each fuzz_NAME.c is a libFuzzer target, and corpus/NAME holds its seeds and every input that once
# made it fail. An ordinary build only replays those, as a test.
add_library(reading_commands STATIC reading_commands.c)
target_link_libraries(reading_commands PUBLIC cli)
target_compile_definitions(reading_commands PRIVATE IS_FUZZING=$<BOOL:${FLOPWATCH_FUZZ}>)
add_library(replay STATIC replay.c)
target_link_libraries(replay PUBLIC base)

add_custom_target(fuzzers)
file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${targets})
  get_filename_component(target ${source} NAME_WE)
  string(REPLACE fuzz_ "" name ${target})
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE reading_commands
    $<IF:$<BOOL:${FLOPWATCH_FUZZ}>,-fsanitize=fuzzer,replay>)
  add_dependencies(fuzzers ${target})
  file(GLOB corpus CONFIGURE_DEPENDS corpus/${name}/*)
  add_test(NAME fuzz/${name} COMMAND ${target} ${corpus})
endforeach()
