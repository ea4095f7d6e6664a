find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
add_subdirectory(programs)

# Unit tests are exact: their clocks, memory and samples are invented.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
add_library(invented STATIC unit/invented.c)
target_link_libraries(invented PUBLIC cli PkgConfig::CMOCKA)
target_compile_definitions(invented PUBLIC FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE invented)
  add_test(NAME unit/${name} COMMAND ${name})
endforeach()
target_sources(test_flops PRIVATE ${PROJECT_SOURCE_DIR}/src/inprocess/api/flops.c)

include(proof/proofs.cmake)
add_subdirectory(fuzz)

# Live tests profile real programs through the command line.
file(GLOB live_tests CONFIGURE_DEPENDS live/test_*.py)
foreach(source ${live_tests})
  get_filename_component(name ${source} NAME_WE)
  add_test(NAME live/${name} COMMAND Python3::Interpreter -B -m unittest ${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/live)
  set_tests_properties(live/${name} PROPERTIES
    ENVIRONMENT FLOPWATCH_BUILD=${PROJECT_BINARY_DIR} RUN_SERIAL ON)
endforeach()

# Page tests drive the HTML page in Chromium.
find_program(NODE node REQUIRED)
file(GLOB page_tests CONFIGURE_DEPENDS page/test_*.js)
foreach(source ${page_tests})
  get_filename_component(name ${source} NAME_WE)
  add_test(NAME page/${name} COMMAND ${NODE} ${source})
  set_tests_properties(page/${name} PROPERTIES ENVIRONMENT FLOPWATCH_BUILD=${PROJECT_BINARY_DIR})
endforeach()
