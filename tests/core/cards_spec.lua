-- Which cards the build compiles for. A stand-in answers for nvidia-smi, and nvcc is the real one.
local files = require "support.files"
local rille = require "rille"

local function architectures(name, capabilities)
  local folder = files.quote(rille.mkdir(files.scratch(name)))
  local smi = files.write(name .. "/nvidia-smi", "#!/bin/sh\nprintf '%s\\n' " .. capabilities)
  files.write(
    name .. "/CMakeLists.txt",
    [[cmake_minimum_required(VERSION 3.22)
      project(Cards LANGUAGES C)
      include("${ROOT}/scripts/build/find_cuda.cmake")
      message(STATUS "chosen: ${CMAKE_CUDA_ARCHITECTURES}")]]
  )
  local command = 'chmod +x %s && PATH=%s:$PATH env -u CUDAARCHS cmake -DROOT="$PWD" -S %s -B %s/b'
  local output, status = files.run(command:format(files.quote(smi), folder, folder, folder))
  assert.equal(0, status, output)
  return output:match "chosen: ([^\n]*)"
end

it("the build passes over cards that the toolkit does not know #slow", function()
  if select(2, files.run "command -v nvcc && command -v cmake") ~= 0 then
    return pending "needs nvcc and CMake"
  end
  assert.equal("86", architectures("mixed", "6.1 8.6 99.0 8.6"))
  assert.equal("80-real;90", architectures("unknown", "3.5 99.0"))
end)
