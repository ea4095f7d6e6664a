set(ARCH_DIR ${CMAKE_CURRENT_SOURCE_DIR}/arch/${CMAKE_SYSTEM_PROCESSOR})
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR NOT EXISTS ${ARCH_DIR})
  message(FATAL_ERROR "flopwatch needs Linux on x86-64")
endif()

pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET glib-2.0>=2.70 libdw libelf libzstd jansson>=2.13
  hwloc>=2.0)
find_path(ZYDIS_INCLUDE Zydis/Zydis.h REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)

include(${PROJECT_SOURCE_DIR}/cmake/SyscallNames.cmake)
write_syscall_names(${CMAKE_CURRENT_BINARY_DIR}/syscall_names.inc)

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE . ${ARCH_DIR})
target_compile_definitions(settings INTERFACE _GNU_SOURCE)
target_compile_options(settings INTERFACE ${WARNINGS})

# What runs in the profiled process. A sanitizer's runtime cannot come with it, so in a sanitized
# build it gets UBSan's checks as traps.
set(IN_PROCESS_OPTIONS -O2 -fvisibility=hidden -ftls-model=initial-exec -fasynchronous-unwind-tables
  "$<$<BOOL:${FLOPWATCH_SANITIZE}>:-fsanitize=undefined;-fsanitize-undefined-trap-on-error>")
include(api/library.cmake)
include(runtime/runtime.cmake)

# Everything else but the command line, so that tests can link it.
file(GLOB CORE_SOURCES CONFIGURE_DEPENDS ${ARCH_DIR}/*.c
  ${ARCH_DIR}/probe/*.[cS]
  base/*.c binary/*.c channel/*.c exchange/*.c export/*.c import/*.c languages/*.c
  machine/*.c ops/*.c profile/*.c
  recorder/*.c recording/*.c regions/transcript.c tune/*.c unwind/*.c views/*.c)
add_library(core STATIC ${CORE_SOURCES})
target_include_directories(core PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(core SYSTEM PUBLIC ${ZYDIS_INCLUDE})
target_compile_definitions(core PUBLIC
  FLOPWATCH_VERSION="${PROJECT_VERSION}"
  RUNTIME_FROM_BINDIR="../${RUNTIME_DIR}/libflopwatch-runtime.so")
target_link_libraries(core PUBLIC settings PkgConfig::LIBS ${ZYDIS_LIBRARY} ${IBERTY_LIBRARY} m)
include(export/pprof.cmake)
include(page/page.cmake)
if(FLOPWATCH_SANITIZE)
  set(SANITIZERS -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(core PUBLIC ${SANITIZERS})
  target_link_options(core PUBLIC ${SANITIZERS})
endif()

if(FLOPWATCH_FUZZ)
  target_compile_options(core PUBLIC -fsanitize=fuzzer-no-link,float-cast-overflow
    -fno-sanitize-coverage=stack-depth)
endif()

# The commands are a library too, so that the fuzzers can call them.
file(GLOB CLI_SOURCES CONFIGURE_DEPENDS cli/*.c)
list(FILTER CLI_SOURCES EXCLUDE REGEX /cli/main\\.c$)
add_library(commands STATIC ${CLI_SOURCES})
target_link_libraries(commands PUBLIC core)
add_executable(flopwatch cli/main.c)
target_link_libraries(flopwatch PRIVATE commands)
add_dependencies(flopwatch flopwatch-runtime)
set_target_properties(flopwatch PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The tarball brings its libraries. Unlike a RUNPATH, an RPATH also serves what those need, and a
# cluster's LD_LIBRARY_PATH cannot override it.
set_target_properties(flopwatch PROPERTIES INSTALL_RPATH $ORIGIN/../${RUNTIME_DIR}/bundled
  INSTALL_RPATH_USE_LINK_PATH ON)
target_link_options(flopwatch PRIVATE LINKER:--disable-new-dtags)

install(TARGETS flopwatch DESTINATION bin)
