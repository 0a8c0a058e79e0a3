# Turns CUDA on if a toolkit of release 12 or later is found, which sets CUDAToolkit_FOUND.

find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND)
  message(STATUS "No CUDA toolkit of release 12 or later: building for the CPU alone")
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()

# The architectures of this machine's cards, such as 90. One that nvcc does not know would stop the
# build, and the kernels need 70 or later.
function(rille_usable_cards result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE cards RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(cards "")
  endif()
  string(REPLACE "." "" cards "${cards}")
  string(REGEX MATCHALL "[0-9]+" cards "${cards}")
  list(REMOVE_DUPLICATES cards)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
  string(REGEX MATCHALL "[0-9]+" known "${known}")
  set(usable "")
  foreach(card IN LISTS cards)
    if(card LESS 70)
      message(STATUS "Passing over a card of sm_${card}: Rille needs sm_70 or later")
    elseif(NOT card IN_LIST known)
      message(STATUS "Passing over a card of sm_${card}, which CUDA ${CUDAToolkit_VERSION} does not know")
    else()
      list(APPEND usable ${card})
    endif()
  endforeach()
  set(${result} ${usable} PARENT_SCOPE)
endfunction()

if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  rille_usable_cards(cards)
  if(NOT cards)
    set(cards 80-real 90) # 90 comes with PTX, which the driver compiles for any later card
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${cards} CACHE STRING "The GPUs to compile for")
endif()

enable_language(CXX CUDA)
