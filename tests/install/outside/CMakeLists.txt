cmake_minimum_required(VERSION 3.22)
project(Solve LANGUAGES C)

find_package(Rille 1.0 REQUIRED)
add_executable(solve solve.c)
target_link_libraries(solve PRIVATE Rille::sparse)
