# What a program that links libcube.a must link too. The installed config package includes this file as well.
set(CUBE_LINKED_PACKAGES sqlite3 liblz4 jansson zlib)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CUBE_PACKAGES REQUIRED IMPORTED_TARGET ${CUBE_LINKED_PACKAGES})
