find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

# Python's symbols stay undefined. The interpreter that loads the library supplies them.
file(GLOB native_sources CONFIGURE_DEPENDS native/*.c)
add_library(cube_python MODULE ${native_sources})
target_link_libraries(cube_python PRIVATE cube_command_objects cube_internals Python::Module)
target_link_options(cube_python PRIVATE LINKER:-Bsymbolic)
set(package ${PROJECT_BINARY_DIR}/python/libcube)
set_target_properties(cube_python PROPERTIES OUTPUT_NAME cube LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
    install(TARGETS cube_python DESTINATION libcube)
    install(FILES _libcube_command.py DESTINATION .)
else()
    # Links to the sources make <build>/python importable, and an edit takes effect without a build.
    file(MAKE_DIRECTORY ${package})
    file(GLOB modules CONFIGURE_DEPENDS libcube/*.py libcube/py.typed)
    foreach(module IN LISTS modules)
        cmake_path(GET module FILENAME name)
        file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
    endforeach()
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/_libcube_command.py ${package}/../_libcube_command.py SYMBOLIC)
endif()
