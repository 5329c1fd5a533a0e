include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS cube EXPORT cube-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/cube TYPE INCLUDE)
if(CUBE_BUILD_COMMAND)
    install(TARGETS cube_command)
endif()

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/cube)
install(EXPORT cube-targets NAMESPACE cube:: DESTINATION ${package_directory})
write_basic_package_version_file(cube-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/cube-config.cmake cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/cube-config-version.cmake
    DESTINATION ${package_directory})

# Paths in cube.pc start at the file itself, so that it holds under `cmake --install --prefix` and after a move.
file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN CUBE_LINKED_PACKAGES " " required_packages)
configure_file(cmake/cube.pc.in cube.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cube.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
