# Places text files inside a binary, as a list of rille_embedded_file (engine/core/embedded.h).
# Included, this file defines rille_embed; run as a script, it writes the C source.

if(CMAKE_SCRIPT_MODE_FILE)
  set(source "#include \"core/embedded.h\"\n\nconst rille_embedded_file ${SYMBOL}[] = {\n")
  foreach(name IN LISTS NAMES)
    file(READ ${FOLDER}/${name} bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND source "    {\"${name}\", \"${bytes}\"},\n")
  endforeach()
  file(WRITE ${OUTPUT} "${source}    {0, 0}};\n")
  return()
endif()

# rille_embed(TARGET SYMBOL FOLDER NAME...), with each NAME relative to FOLDER.
function(rille_embed target symbol folder)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE paths)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} -DFOLDER=${folder} "-DNAMES=${ARGN}"
            -DOUTPUT=${output} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${paths} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
  set_source_files_properties(${output} PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/engine)
endfunction()
