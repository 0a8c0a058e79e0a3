# Turns CUDA on if a toolkit of release 12 or later is found, which sets CUDAToolkit_FOUND.

find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND)
  message(STATUS "No CUDA toolkit of release 12 or later: building for the CPU alone")
  return()
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE cards RESULT_VARIABLE failed ERROR_QUIET)
  string(REPLACE "." "" cards "${cards}")
  string(REGEX MATCHALL "[0-9]+" cards "${cards}")
  if(failed OR NOT cards)
    set(cards 80-real 90)
  endif()
  list(REMOVE_DUPLICATES cards)
  set(CMAKE_CUDA_ARCHITECTURES ${cards} CACHE STRING "The GPUs to compile for")
endif()

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
enable_language(CXX CUDA)
