# The Python package, in python/ of the build folder and in a wheel. It is left out where Python's
# headers are missing, and nothing else needs it.

if(SKBUILD)
  set(need REQUIRED)
endif()
find_package(Python 3.11 QUIET ${need} COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND OR RILLE_SANITIZE)
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/rille)
set(repl ${PROJECT_SOURCE_DIR}/repl)
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
file(GLOB modules CONFIGURE_DEPENDS rille/*.py rille/*.pyi rille/py.typed)
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/lua lua/*.lua)
file(GLOB_RECURSE prompt CONFIGURE_DEPENDS RELATIVE ${repl}/lua ${repl}/lua/*.lua)

add_library(rille_python MODULE ${sources} ${repl}/interrupt.c ${repl}/progress.c)
rille_embed(rille_python rille_python_modules ${CMAKE_CURRENT_SOURCE_DIR}/lua ${scripts})
rille_embed(rille_python rille_prompt_modules ${repl}/lua ${prompt})
target_include_directories(rille_python PRIVATE ${repl})
target_link_libraries(rille_python PRIVATE rille_bindings rille_settings PkgConfig::LUA Python::Module)
if(SKBUILD)
  set(libraries lib)
else()
  set(libraries ../../lib)
endif()
set_target_properties(rille_python PROPERTIES
  OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH $ORIGIN/${libraries} INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)

# The stubs come from the package itself.
string(JOIN : search_path ${PROJECT_BINARY_DIR}/lib $ENV{LD_LIBRARY_PATH})
add_custom_command(OUTPUT ${package}/__init__.pyi
  COMMAND ${CMAKE_COMMAND} -E copy ${modules} ${package}
  COMMAND ${CMAKE_COMMAND} -E env LD_LIBRARY_PATH=${search_path} PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR}
          ${Python_EXECUTABLE} -B -m rille._stubs ${package}
  DEPENDS rille_python ${modules} VERBATIM)
add_custom_target(rille_package ALL DEPENDS ${package}/__init__.pyi)

if(NOT SKBUILD)
  return()
endif()

# A wheel holds no links, so each library goes in under the one name by which it is loaded.
set(for_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY ${package} DESTINATION . USE_SOURCE_PERMISSIONS ${for_wheel})
get_target_property(parts rille INTERFACE_LINK_LIBRARIES)
foreach(part IN LISTS parts)
  install(PROGRAMS $<TARGET_FILE:${part}> RENAME $<TARGET_SONAME_FILE_NAME:${part}>
          DESTINATION rille/lib ${for_wheel})
endforeach()
foreach(plugin IN ITEMS rille_cuda rille_suitesparse rille_casacore)
  if(TARGET ${plugin})
    add_dependencies(rille_package ${plugin})
    install(PROGRAMS $<TARGET_FILE:${plugin}> DESTINATION rille/lib ${for_wheel})
  endif()
endforeach()
