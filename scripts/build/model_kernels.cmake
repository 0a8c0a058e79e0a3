# A flow's kernel takes two seconds to compile, so the build does that for the models that Rille
# brings. The entries lie among the libraries, where engine/expr/kernel_cache_cuda.cu looks for them.

if(NOT TARGET rille_cuda OR RILLE_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()

set(cache ${PROJECT_BINARY_DIR}/lib/rille)
set(models "rille.thermal.quark_meson { T = 0.1 } rille.thermal.o_n { m2 = 0.1, lambda = 1 }")
string(JOIN : search_path ${PROJECT_BINARY_DIR}/lib $ENV{LD_LIBRARY_PATH})
string(REGEX MATCHALL "[0-9]+" architectures "${CMAKE_CUDA_ARCHITECTURES}")
list(REMOVE_DUPLICATES architectures)
set(stamps "")
foreach(architecture IN LISTS architectures)
  set(stamp ${PROJECT_BINARY_DIR}/model_kernels_${architecture}.stamp)
  add_custom_command(OUTPUT ${stamp}
    COMMAND ${CMAKE_COMMAND} -E env LD_LIBRARY_PATH=${search_path} RILLE_CACHE=${cache}
            RILLE_COMPILE_FOR=${architecture} $<TARGET_FILE:rille_program> --device cpu -e ${models}
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
    DEPENDS rille_program rille_cuda rille_thermal VERBATIM)
  list(APPEND stamps ${stamp})
endforeach()
add_custom_target(rille_model_kernels ALL DEPENDS ${stamps})

install(DIRECTORY ${cache} DESTINATION lib OPTIONAL)
if(SKBUILD)
  add_dependencies(rille_package rille_model_kernels)
  install(DIRECTORY ${cache} DESTINATION rille/lib COMPONENT python EXCLUDE_FROM_ALL OPTIONAL)
endif()
