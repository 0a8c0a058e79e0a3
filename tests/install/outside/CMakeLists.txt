cmake_minimum_required(VERSION 3.22)
project(Examples LANGUAGES C)

find_package(Rille 1.0 REQUIRED)
add_executable(solve solve.c)
target_link_libraries(solve PRIVATE Rille::sparse)

foreach(science IN ITEMS imaging gains thermal spectral crystal)
  add_executable(${science} ${science}.c)
  target_link_libraries(${science} PRIVATE Rille::${science} m)
endforeach()
