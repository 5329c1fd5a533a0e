# The engine is compiled once. Its objects make two archives: cube_internals for this project's own programs,
# and libcube.a for everyone else's.

file(GLOB core_sources CONFIGURE_DEPENDS lib/*/*.c)
add_library(cube_core OBJECT ${core_sources})
target_link_libraries(cube_core PRIVATE cube_settings)
set(object_libraries cube_core)

# The kernels are compiled once for each instruction set, and lib/kernel picks a set at run time.
set(CUBE_KERNEL_SETS plain)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
    list(APPEND CUBE_KERNEL_SETS avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    list(APPEND CUBE_KERNEL_SETS neon)
endif()
set(avx2_flags -mavx2 -mbmi -mbmi2 -mlzcnt -mpopcnt)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512cd -mavx512vbmi -mavx512vbmi2
    -mavx512vpopcntdq -mprefer-vector-width=512)

file(GLOB kernel_sources CONFIGURE_DEPENDS lib/kernel/simd/*.c)
foreach(kernel_set IN LISTS CUBE_KERNEL_SETS)
    string(TOUPPER ${kernel_set} upper_case_set)
    set(target cube_kernel_${kernel_set})
    add_library(${target} OBJECT ${kernel_sources})
    target_link_libraries(${target} PRIVATE cube_settings)
    target_compile_definitions(${target} PRIVATE KERNEL_SET=${kernel_set} KERNEL_${upper_case_set})
    target_compile_options(${target} PRIVATE ${${kernel_set}_flags} -Wno-psabi)
    list(APPEND object_libraries ${target})
endforeach()

list(TRANSFORM object_libraries REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)

add_library(cube_internals STATIC EXCLUDE_FROM_ALL ${objects})
target_link_libraries(cube_internals PUBLIC cube_settings)
set_target_properties(cube_internals PROPERTIES LINKER_LANGUAGE C)

# An archive ignores visibility. Joining the objects into one lets every name but cube_* become local.
add_custom_command(OUTPUT cube.o
    COMMAND ${CMAKE_LINKER} -r -o cube.o ${objects}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden cube.o
    DEPENDS ${object_libraries} ${objects}
    COMMENT "Hiding the internal symbols of libcube.a"
    COMMAND_EXPAND_LISTS VERBATIM)
add_library(cube STATIC ${PROJECT_BINARY_DIR}/cube.o)
add_library(cube::cube ALIAS cube)
set_target_properties(cube PROPERTIES LINKER_LANGUAGE C)
target_include_directories(cube INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(cube PRIVATE PkgConfig::CUBE_PACKAGES Threads::Threads m)
