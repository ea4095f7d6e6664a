# flopwatch::flopwatch is the library, and flopwatch::disabled compiles the markers away. A Fortran
# target also lists flopwatch_FORTRAN_SOURCE among its sources.
get_filename_component(_flopwatch_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(flopwatch_FORTRAN_SOURCE "${_flopwatch_prefix}/include/flopwatch.F90")

if(NOT TARGET flopwatch::flopwatch)
  add_library(flopwatch::flopwatch SHARED IMPORTED)
  set_target_properties(flopwatch::flopwatch PROPERTIES
    IMPORTED_LOCATION "${_flopwatch_prefix}/lib/libflopwatch.so.1"
    IMPORTED_SONAME libflopwatch.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${_flopwatch_prefix}/include")
  add_library(flopwatch::disabled INTERFACE IMPORTED)
  set_target_properties(flopwatch::disabled PROPERTIES
    INTERFACE_COMPILE_DEFINITIONS FLOPWATCH_DISABLE
    INTERFACE_INCLUDE_DIRECTORIES "${_flopwatch_prefix}/include")
endif()
unset(_flopwatch_prefix)
