# How a C program that does not use CMake finds the engine's libraries.

function(write_pkg_config name libs)
  list(JOIN ARGN " " requires)
  configure_file(${PROJECT_SOURCE_DIR}/scripts/build/rille.pc.in ${PROJECT_BINARY_DIR}/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION lib/pkgconfig)
endfunction()

# rille_offer_part(PART LOWER_PART...) gives pkg-config the package rille-PART.
function(rille_offer_part part)
  list(TRANSFORM ARGN PREPEND rille-)
  write_pkg_config(rille-${part} -lrille_${part} ${ARGN})
endfunction()

# rille_offer_whole(PART...) makes -lrille a linker script, which takes the parts that a program uses.
function(rille_offer_whole)
  list(TRANSFORM ARGN PREPEND -lrille_)
  list(JOIN ARGN " " parts)
  set(script ${PROJECT_BINARY_DIR}/lib/librille.so)
  file(REMOVE ${script}) # writing would follow a link
  file(WRITE ${script} "INPUT(AS_NEEDED(${parts}))\n")
  install(FILES ${script} DESTINATION lib)
  write_pkg_config(rille -lrille)
endfunction()
