# The C library, without Python: docs/guide/c-library.md.
cmake_minimum_required(VERSION 3.22)

file(STRINGS ../otd/__init__.py version REGEX "^__version__")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(otd VERSION ${version} DESCRIPTION "Finds what moves in front of a camera" LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_SHARED_LIBS "Build a shared library instead of a static one" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release, RelWithDebInfo or MinSizeRel" FORCE)
  endif()
endif()

# ---- What it needs ----

# Left to itself, CMake may choose Apple's Accelerate, whose sdot_ returns a double.
if(NOT BLA_VENDOR)
  set(BLA_VENDOR OpenBLAS)
endif()
set(BLA_SIZEOF_INTEGER 4)
if(NOT LAPACK_LIBRARIES)
  find_package(LAPACK REQUIRED)
endif()

# Plain paths and flags, so that the installed files need find nothing again.
set(libraries ${LAPACK_LIBRARIES})
if(NOT WIN32)
  find_package(Threads REQUIRED)
  list(APPEND libraries ${CMAKE_THREAD_LIBS_INIT} -lm)
endif()

# ---- The library ----

file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(otd ${sources})
add_library(otd::otd ALIAS otd)
set_target_properties(otd PROPERTIES
  C_STANDARD 11
  C_VISIBILITY_PRESET hidden
  DEFINE_SYMBOL OTD_BUILDING_SHARED
  POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION}
  SOVERSION 0) # rises only if a compiled program would break
target_link_libraries(otd PRIVATE ${libraries})

# Callers get a folder with otd.h alone, so that the core's own headers hide none of theirs.
configure_file(otd.h include/otd.h COPYONLY)
target_include_directories(otd
  PRIVATE .
  INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include>
            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

function(add_kernel_flags name)
  file(GLOB source */${name})
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

# setup.py has the same flags, with their reasons. The build type sets the optimisation level.
if(MSVC)
  target_compile_options(otd PRIVATE /fp:precise /utf-8)
  if(CMAKE_C_COMPILER_ARCHITECTURE_ID STREQUAL "x64")
    add_kernel_flags(avx2.c /arch:AVX2)
  endif()
else()
  target_compile_options(otd PRIVATE
    -ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd -fno-wrapv)
  include(CheckSymbolExists)
  check_symbol_exists(__arm__ "" OTD_ARM32) # the kernel of a 32-bit system may be a 64-bit one
  if(OTD_ARM32)
    add_kernel_flags(neon.c -march=armv7-a -mfpu=neon)
  endif()
  if(MINGW AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # gcc moves wide vectors to the stack as if Windows aligned it for them, which it does not.
    target_compile_options(otd PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
endif()

# ---- Installing ----

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/otd)
install(TARGETS otd EXPORT otd)
install(FILES otd.h TYPE INCLUDE)
install(EXPORT otd NAMESPACE otd:: FILE otdConfig.cmake DESTINATION ${package})
write_basic_package_version_file(otdConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/otdConfigVersion.cmake DESTINATION ${package})

# otd.pc finds the header from its own place, so an installation can be moved.
file(RELATIVE_PATH pc_includedir
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN libraries " " pc_libraries)
configure_file(otd.pc.in otd.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/otd.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
