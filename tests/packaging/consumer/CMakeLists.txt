# A project of someone else's that uses libcube: installed, or from its sources if CUBE_SOURCE is set.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C CXX)

if(CUBE_SOURCE)
    add_subdirectory(${CUBE_SOURCE} libcube)
else()
    find_package(cube 0.1 REQUIRED)
endif()

add_executable(quickstart quickstart.c)
target_link_libraries(quickstart PRIVATE cube::cube)

add_executable(from_cpp from_cpp.cpp)
target_compile_options(from_cpp PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(from_cpp PRIVATE cube::cube)
