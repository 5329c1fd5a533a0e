# How the project's own code is compiled. None of it reaches a program that links cube::cube.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# objcopy cannot hide symbols in the bytecode that link-time optimisation leaves in objects.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

pkg_check_modules(CUBE_XXHASH REQUIRED libxxhash)

add_library(cube_settings INTERFACE)
target_include_directories(cube_settings INTERFACE include lib)
target_include_directories(cube_settings SYSTEM INTERFACE ${CUBE_XXHASH_INCLUDE_DIRS})
target_compile_definitions(cube_settings INTERFACE _GNU_SOURCE XXH_INLINE_ALL=
    $<$<CONFIG:Debug>:XXH_NO_INLINE_HINTS=1>) # at -Og, GCC fails on the inlining that xxHash demands
target_link_libraries(cube_settings INTERFACE PkgConfig::CUBE_PACKAGES Threads::Threads m)
target_compile_options(cube_settings INTERFACE
    -ffp-contract=off # a fused multiply-add rounds differently, and no answer may depend on the processor
    -fno-strict-aliasing # vectors and mapped blocks are read at several widths
    -Wall -Wextra -Wconversion -Wno-sign-conversion -Wstrict-prototypes -Wmissing-prototypes -Wvla
    $<IF:$<C_COMPILER_ID:GNU>,-Wshadow=local,-Wshadow> # a variable may share its type's name
    $<$<BOOL:${CUBE_WARNINGS_AS_ERRORS}>:-Werror>)
