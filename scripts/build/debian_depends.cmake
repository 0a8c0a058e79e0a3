# CPack reads this before it makes each package. Its own search would turn the libraries of every
# plug-in into dependencies. They are suggestions here, and CUDA's, which Debian's main archive
# lacks, are left out. A default sparse solve may need SuiteSparse's, so those are recommended.

if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

set(lib ${CPACK_RILLE_BUILD_FOLDER}/lib)
file(GLOB parts ${lib}/librille_*.so.${CPACK_PACKAGE_VERSION_MAJOR})

# Sets `result` to the packages whose libraries the binaries link, with `others` before them.
function(packages_linked result others)
  set(folder ${CPACK_RILLE_BUILD_FOLDER}/shlibdeps)
  file(WRITE ${folder}/debian/control "") # the tool will not run without one
  list(TRANSFORM parts REPLACE ".*/(.*)\\.so\\.(.*)" "\\1 \\2\n" OUTPUT_VARIABLE own)
  file(WRITE ${folder}/debian/shlibs.local ${own})
  set(found "")
  if(ARGN)
    execute_process(COMMAND dpkg-shlibdeps -O -l${lib} ${ARGN} WORKING_DIRECTORY ${folder}
                    OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE
                    RESULT_VARIABLE failed ERROR_VARIABLE complaints)
    if(failed)
      message(FATAL_ERROR "A .deb needs dpkg-dev, and libraries that all came from packages. "
                          "cpack -G TGZ makes the tarball alone.\n${complaints}")
    endif()
  endif()
  string(REPLACE "shlibs:Depends=" ", " found "${found}")
  set(${result} "${others}${found}" PARENT_SCOPE)
endfunction()

file(GLOB plugins ${lib}/librille_mpi.so ${lib}/rille-casacore)
# Of Debian's builds of OpenBLAS, only this one shares our threads.
packages_linked(CPACK_DEBIAN_PACKAGE_DEPENDS "libopenblas0-openmp, fonts-dejavu-core"
                ${CPACK_RILLE_BUILD_FOLDER}/bin/rille ${parts} ${lib}/lua/5.4/rille.so)
packages_linked(CPACK_DEBIAN_PACKAGE_SUGGESTS "lua5.4, mpi-default-bin" ${plugins})
file(GLOB direct ${lib}/librille_suitesparse.so)
packages_linked(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libopenblas0-openmp" ${direct})
