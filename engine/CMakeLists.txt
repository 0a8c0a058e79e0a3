# The engine's libraries, and the plug-ins that they load on first use.

find_package(OpenMP REQUIRED COMPONENTS C)
pkg_check_modules(ENGINE REQUIRED IMPORTED_TARGET cairo cfitsio cminpack erfa fftw3 fftw3f hdf5
                  lapacke libsixel libxxhash>=0.8 libzip nlopt openblas sleef sqlite3>=3.31 zlib)
find_library(FFTW_THREADS fftw3_threads REQUIRED HINTS ${ENGINE_LIBRARY_DIRS})
find_library(FFTWF_THREADS fftw3f_threads REQUIRED HINTS ${ENGINE_LIBRARY_DIRS})
find_path(DLPACK dlpack/dlpack.h REQUIRED)
find_path(RANDOM123 Random123/philox.h REQUIRED)

# The libraries and their plug-ins share private structures, so a build is known by its headers.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h *.def)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(build ${PROJECT_VERSION})
foreach(header IN LISTS headers)
  file(SHA1 ${header} digest)
  string(SHA1 build ${build}${digest})
endforeach()
set_source_files_properties(core/plugin.c plugin_cuda.cu sweep/team_mpi.c radio/files/table.c
                            sparse/direct_suitesparse.c
                            radio/casacore/main.cpp PROPERTIES COMPILE_DEFINITIONS RILLE_BUILD="${build}")

add_library(rille_settings INTERFACE)
target_include_directories(rille_settings INTERFACE . include)
target_include_directories(rille_settings SYSTEM INTERFACE ${DLPACK} ${RANDOM123})
target_compile_definitions(rille_settings INTERFACE RILLE_VERSION="${PROJECT_VERSION}"
                           RILLE_SOVERSION="${PROJECT_VERSION_MAJOR}")
# Without contraction, results do not depend on which loops the compiler fuses. The other two let
# it vectorise, and change no value.
target_compile_options(rille_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off;-fno-math-errno;-fno-trapping-math>")

# rille_part(NAME SOURCE...) makes librille_NAME. Every part is offered all the outside libraries,
# and the linker keeps those that it uses. The parts call each other's private functions, so all
# names that start with rille_ are exported; only those in include/ are promised.
function(rille_part name)
  set(target rille_${name})
  add_library(${target} SHARED ${ARGN})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:include>)
  foreach(lower IN LISTS ${name}_stands_on)
    target_link_libraries(${target} PUBLIC rille_${lower})
  endforeach()
  target_link_libraries(${target} PRIVATE rille_settings ${FFTW_THREADS} ${FFTWF_THREADS}
                        PkgConfig::ENGINE OpenMP::OpenMP_C ${CMAKE_DL_LIBS} m)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  target_link_options(${target} PRIVATE LINKER:--no-undefined,--as-needed,-Bsymbolic-functions
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} EXPORT_NAME ${name}
    C_VISIBILITY_PRESET default INTERPROCEDURAL_OPTIMIZATION_RELEASE ${link_time_optimisation})
  rille_binary(${target} lib EXPORT RilleTargets)
  target_link_libraries(rille INTERFACE ${target})
  rille_offer_part(${name} ${${name}_stands_on})
endfunction()

add_library(rille INTERFACE)
install(TARGETS rille EXPORT RilleTargets)

include(layers.cmake)
foreach(part IN LISTS rille_parts)
  list(TRANSFORM ${part}_folders APPEND /*.c OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources EXCLUDE REGEX "_(mpi|suitesparse)\\.c$")
  rille_part(${part} ${sources})
endforeach()
rille_offer_whole(${rille_parts})

# These fuse multiplications and additions where the processor can, so their bits depend on its kind.
set_source_files_properties(imaging/gridding_cpu.c imaging/cell_fft_cpu.c gains/form_cpu.c
                            gains/pass_cpu.c radio/predict_cpu.c
                            PROPERTIES COMPILE_OPTIONS "-ffp-contract=fast;-fno-lto")
# Their vectors are passed only to functions that are inlined.
set_property(SOURCE gains/form_cpu.c gains/pass_cpu.c gains/gains_cpu.c
             APPEND PROPERTY COMPILE_OPTIONS -Wno-psabi)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(AVX2_options -mavx2 -mfma -funroll-loops)
  set(AVX512_options -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  foreach(set IN ITEMS AVX2 AVX512)
    add_library(rille_${set} OBJECT expr/loops_cpu.c)
    set_target_properties(rille_${set} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_definitions(rille_${set} PRIVATE RILLE_FOR_${set})
    target_compile_options(rille_${set} PRIVATE ${${set}_options})
    target_link_libraries(rille_${set} PRIVATE rille_settings PkgConfig::ENGINE OpenMP::OpenMP_C)
    target_link_libraries(rille_core PRIVATE rille_${set})
  endforeach()
endif()

# rille_plugin(TARGET SOURCE...). core/plugin.c looks for it beside the libraries.
function(rille_plugin target)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE rille rille_settings)
  target_link_options(${target} PRIVATE LINKER:--no-undefined,--as-needed)
  rille_binary(${target} lib)
endfunction()

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  rille_plugin(rille_mpi sweep/team_mpi.c)
  target_link_libraries(rille_mpi PRIVATE MPI::MPI_C m)
endif()

# SuiteSparse has no package files before its release 7.
find_path(SUITESPARSE umfpack.h PATH_SUFFIXES suitesparse)
find_library(UMFPACK umfpack)
find_library(CHOLMOD cholmod)
if(SUITESPARSE AND UMFPACK AND CHOLMOD)
  rille_plugin(rille_suitesparse sparse/direct_suitesparse.c)
  target_include_directories(rille_suitesparse SYSTEM PRIVATE ${SUITESPARSE})
  target_link_libraries(rille_suitesparse PRIVATE ${UMFPACK} ${CHOLMOD} m)
endif()

pkg_check_modules(CASACORE QUIET casacore)
if(CASACORE_FOUND)
  # A program of its own, which radio/files/table.c looks for beside the library.
  file(GLOB server CONFIGURE_DEPENDS radio/casacore/*.cpp)
  add_executable(rille_casacore ${server})
  set_target_properties(rille_casacore PROPERTIES OUTPUT_NAME rille-casacore)
  rille_binary(rille_casacore lib)
  target_include_directories(rille_casacore PRIVATE . include)
  target_include_directories(rille_casacore SYSTEM PRIVATE ${CASACORE_INCLUDE_DIRS})
  target_link_directories(rille_casacore PRIVATE ${CASACORE_LIBRARY_DIRS})
  target_link_libraries(rille_casacore PRIVATE casa_casa casa_tables casa_measures)
endif()

if(NOT RILLE_CUDA OR NOT CUDAToolkit_FOUND)
  return()
endif()

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS *.cu)
add_library(rille_kernels OBJECT ${kernels})
rille_embed(rille_kernels rille_device_headers ${CMAKE_CURRENT_SOURCE_DIR}
  core/portable.h expr/operations.def expr/each_type.h expr/element.h expr/element_template.h
  expr/complex_math.h expr/device_support.cuh expr/kernel_operands.cuh expr/map_kernel.cuh
  expr/fold_order.cuh
  expr/fold_kernel.cuh expr/parameters.h expr/stage_support.cuh thermal/job.h thermal/integral.h
  thermal/item.h thermal/lookout.h thermal/space.h thermal/frequencies.h thermal/shells.h
  thermal/loop_kernel.cuh thermal/flow_job.h thermal/flow_grid.h thermal/stepper.h
  thermal/flow_scan.h thermal/flow_item.h thermal/flow_kernel.cuh
  imaging/cell.h imaging/fft_stages.cuh imaging/small_fft.cuh imaging/cell_fft_kernel.cuh)
set_target_properties(rille_kernels PROPERTIES CUDA_VISIBILITY_PRESET hidden
                      POSITION_INDEPENDENT_CODE ON)
set(cuda_options --extended-lambda -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers)
if(RILLE_WERROR)
  list(APPEND cuda_options --Werror=all-warnings -Xcompiler=-Werror)
endif()
target_compile_options(rille_kernels PUBLIC "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")
# These promise the CPU's bits, or those of generated kernels.
set_source_files_properties(numeric/random_cuda.cu radio/sample_cuda.cu expr/interpreter_cuda.cu
                            PROPERTIES COMPILE_OPTIONS -fmad=false)
# The linker drops the last three, and keeps their folders, where core/handle_cuda.cuh finds them.
target_link_libraries(rille_kernels PUBLIC rille rille_settings CUDA::nvrtc CUDA::cufft CUDA::cublas
                      CUDA::cusolver CUDA::cusparse ${CMAKE_DL_LIBS})

rille_plugin(rille_cuda)
target_link_libraries(rille_cuda PRIVATE rille_kernels)
# CMake's own list of folders would lack the toolkit's, which nvcc implies, and might have that of
# the driver's stub.
set_target_properties(rille_cuda PROPERTIES INSTALL_RPATH_USE_LINK_PATH OFF)
foreach(library IN ITEMS nvrtc cufft cublas cusolver cusparse)
  get_filename_component(folder ${CUDA_${library}_LIBRARY} DIRECTORY)
  set_property(TARGET rille_cuda APPEND PROPERTY INSTALL_RPATH ${folder})
endforeach()
