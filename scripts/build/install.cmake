# What is installed besides the binaries, and the packages. An install has the build folder's bin/
# and lib/, and every path within it is relative, so both can be moved.

include(CMakePackageConfigHelpers)

set(examples share/rille/examples)
install(DIRECTORY engine/include/rille DESTINATION include)
install(DIRECTORY lua_bindings/api DESTINATION share/rille)
install(DIRECTORY scripts/examples/ DESTINATION ${examples})
install(DIRECTORY tests/install/outside/ DESTINATION ${examples}/c)
install(DIRECTORY petsc DESTINATION share/rille USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs DESTINATION share/doc/rille)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/rille)

include(${CMAKE_CURRENT_LIST_DIR}/model_kernels.cmake)

configure_file(repl/rille.1.in rille.1 @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rille.1 DESTINATION share/man/man1)

write_basic_package_version_file(RilleConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT RilleTargets NAMESPACE Rille:: DESTINATION lib/cmake/Rille)
install(FILES scripts/build/RilleConfig.cmake ${PROJECT_BINARY_DIR}/RilleConfigVersion.cmake
        DESTINATION lib/cmake/Rille)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_NAME rille)
set(CPACK_PACKAGE_FILE_NAME rille-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT "The Rille project" CACHE STRING "The maintainer that a .deb names")
set(CPACK_PACKAGE_DESCRIPTION [[
Rille has arrays, fitting, plots and parameter sweeps, with solvers for radio
imaging and calibration, sparse systems, thermal integrals and polycrystals.
The suggested packages add Measurement Sets, sweeps under MPI, and stock Lua.
A GPU needs the CUDA toolkit that this package was built with, if any.]])
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_RILLE_BUILD_FOLDER ${PROJECT_BINARY_DIR})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/debian_depends.cmake)
include(CPack)
