# A short, fixed run of each fuzzer. ./run does the long one.
foreach(name IN ITEMS csv model)
    file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
    add_executable(fuzz_${name} ${name}.c replay.c)
    target_link_libraries(fuzz_${name} PRIVATE cube_internals)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${seeds})
endforeach()
