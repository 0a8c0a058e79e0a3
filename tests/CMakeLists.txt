# Programs that test the engine without Lua, and the baselines of the benchmarks. None is built
# unless it is asked for; the targets `tests` and `baselines` stand for the two kinds.

add_executable(test_engine EXCLUDE_FROM_ALL c/engine.c)
target_link_libraries(test_engine PRIVATE rille m)

# These link only the parts that they use, as a simulator would.
foreach(name IN ITEMS contract threads wrapping)
  add_executable(test_${name} EXCLUDE_FROM_ALL c/${name}.c)
  target_include_directories(test_${name} SYSTEM PRIVATE ${DLPACK})
  target_link_libraries(test_${name} PRIVATE rille_sparse m)
endforeach()

add_executable(test_cgroup EXCLUDE_FROM_ALL c/cgroup.c)
target_include_directories(test_cgroup PRIVATE ${PROJECT_SOURCE_DIR}/engine)
target_link_libraries(test_cgroup PRIVATE rille)

add_library(test_strike MODULE EXCLUDE_FROM_ALL faults/strike.c)
target_include_directories(test_strike PRIVATE ${PROJECT_SOURCE_DIR}/engine)
target_include_directories(test_strike SYSTEM PRIVATE ${LUA_INCLUDE_DIRS})
target_link_libraries(test_strike PRIVATE rille)

pkg_check_modules(TEST_HDF5 REQUIRED IMPORTED_TARGET hdf5)
add_executable(make_hdf5 EXCLUDE_FROM_ALL c/make_hdf5.c)
target_link_libraries(make_hdf5 PRIVATE PkgConfig::TEST_HDF5)

add_custom_target(tests DEPENDS test_engine test_contract test_threads test_wrapping
                  test_cgroup test_strike make_hdf5)

# Each science's solvers with their defaults, for the specs to compare with Lua's results; and each
# science's example, which links that science alone.
file(GLOB sources CONFIGURE_DEPENDS c/defaults/*.c install/outside/*.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  if(source MATCHES /defaults/[^/]*$)
    set(target defaults_${name})
    set(part rille)
  else()
    set(target example_${name})
    string(REPLACE rille_solve rille_sparse part rille_${name})
  endif()
  add_executable(${target} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${target} PRIVATE ${part} m)
  add_dependencies(tests ${target})
endforeach()

find_package(OpenMP REQUIRED COMPONENTS C)
add_executable(limits_cpu EXCLUDE_FROM_ALL baselines/limits_cpu.c)
target_compile_options(limits_cpu PRIVATE -O3 -march=native -ffp-contract=fast)
target_link_libraries(limits_cpu PRIVATE OpenMP::OpenMP_C m)
add_custom_target(baselines DEPENDS limits_cpu)

if(TARGET rille_kernels)
  add_executable(test_kernels EXCLUDE_FROM_ALL c/kernels.cu)
  target_link_libraries(test_kernels PRIVATE rille_kernels)
  add_dependencies(test_kernels rille_cuda)
  add_dependencies(tests test_kernels)

  add_executable(baseline_imaging EXCLUDE_FROM_ALL baselines/imaging.cu)
  target_link_libraries(baseline_imaging PRIVATE CUDA::cufft)
  add_executable(baseline_gains EXCLUDE_FROM_ALL baselines/gains.cu)
  add_executable(baseline_sparse EXCLUDE_FROM_ALL baselines/sparse.cu)
  target_link_libraries(baseline_sparse PRIVATE CUDA::cusparse CUDA::cublas)
  add_executable(baseline_spectral EXCLUDE_FROM_ALL baselines/spectral.cu)
  add_executable(baseline_thermal EXCLUDE_FROM_ALL baselines/thermal.cu)
  target_link_libraries(baseline_thermal PRIVATE rille)
  add_executable(limits_cuda EXCLUDE_FROM_ALL baselines/limits_cuda.cu)
  add_dependencies(baselines baseline_imaging baseline_gains baseline_sparse baseline_spectral
                   baseline_thermal limits_cuda)
endif()

if(CASACORE_FOUND)
  add_executable(make_set EXCLUDE_FROM_ALL c/make_set.cpp)
  target_include_directories(make_set SYSTEM PRIVATE ${CASACORE_INCLUDE_DIRS})
  target_link_directories(make_set PRIVATE ${CASACORE_LIBRARY_DIRS})
  target_link_libraries(make_set PRIVATE casa_casa casa_tables casa_ms casa_msfits)
  add_dependencies(tests make_set)
endif()

# Only scripts/fuzz builds this, with clang and the flags for coverage.
add_executable(fuzz_readers EXCLUDE_FROM_ALL fuzz/readers.c)
target_link_libraries(fuzz_readers PRIVATE rille_files)
target_link_options(fuzz_readers PRIVATE -fsanitize=fuzzer)
