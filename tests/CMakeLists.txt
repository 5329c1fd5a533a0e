pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Where the processor lacks a set, the library falls back to its best, so every test can run everywhere.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_sources)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE cube_internals PkgConfig::CMOCKA)
    foreach(kernel_set IN LISTS CUBE_KERNEL_SETS)
        add_test(NAME ${name}.${kernel_set} COMMAND ${name})
        set_tests_properties(${name}.${kernel_set} PROPERTIES ENVIRONMENT CUBE_KERNELS=${kernel_set} TIMEOUT 300)
    endforeach()
endforeach()

add_subdirectory(fault)

file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.c)
foreach(source IN LISTS bench_sources)
    cmake_path(GET source STEM name)
    add_executable(bench_${name} ${source})
    target_link_libraries(bench_${name} PRIVATE cube_internals)
    set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY bench)
endforeach()

add_subdirectory(fuzz)
