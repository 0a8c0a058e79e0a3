# rille_binary(TARGET FOLDER [INSTALL_OPTION...]) puts a binary in the same FOLDER of the build and
# of an install. It finds Rille's libraries by a relative path, and others where they were linked.
# The build has that final search path too: one that CMake means to rewrite is padded with empty
# entries, which the loader takes for the current folder.
function(rille_binary target folder)
  file(RELATIVE_PATH to_library /${folder} /lib)
  string(REGEX REPLACE "/$" "" search_path "$ORIGIN/${to_library}")
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
    INSTALL_RPATH ${search_path}
    INSTALL_RPATH_USE_LINK_PATH ON
    BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${target} ${ARGN} DESTINATION ${folder})
endfunction()
