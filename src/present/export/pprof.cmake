# The code that protobuf-c generates for pprof's messages. The project's warnings are not for it.
pkg_check_modules(PPROF_LIBS REQUIRED IMPORTED_TARGET libprotobuf-c>=1.3 zlib)
find_program(PROTOC_C protoc-c REQUIRED)
set(PPROF_DIR ${CMAKE_CURRENT_BINARY_DIR}/pprof)
file(MAKE_DIRECTORY ${PPROF_DIR})
add_custom_command(OUTPUT ${PPROF_DIR}/pprof.pb-c.c ${PPROF_DIR}/pprof.pb-c.h
  COMMAND ${PROTOC_C} --c_out=${PPROF_DIR} pprof.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_LIST_DIR} DEPENDS ${CMAKE_CURRENT_LIST_DIR}/pprof.proto)
add_library(pprof_messages STATIC ${PPROF_DIR}/pprof.pb-c.c)
target_include_directories(pprof_messages SYSTEM PUBLIC ${PPROF_DIR})
target_link_libraries(pprof_messages PUBLIC PkgConfig::PPROF_LIBS)
target_link_libraries(present PRIVATE pprof_messages)
