# The engine's parts. Each is one library, made of the folders in PART_folders, and may use only the
# parts in PART_stands_on and those below them. Any folder that is not named here is a science.
#
# Run as a script, this file checks that every include points down those layers.

cmake_policy(VERSION 3.22)
if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(watched CONFIGURE_DEPENDS)
endif()
file(GLOB sciences ${watched} RELATIVE ${CMAKE_CURRENT_LIST_DIR} ${CMAKE_CURRENT_LIST_DIR}/*)
list(FILTER sciences EXCLUDE REGEX "[.]|^(include|core|expr|numeric|io|plot|sweep)$")
set(rille_parts core io plot sweep ${sciences} files)

foreach(part IN LISTS rille_parts)
  set(${part}_folders ${part})
  set(${part}_stands_on core)
endforeach()

set(core_folders core expr numeric) # which are layers themselves, from the lowest
set(core_stands_on "")
set(plot_stands_on io)
set(sweep_stands_on io)
set(imaging_stands_on radio)
set(gains_stands_on radio)
set(crystal_stands_on spectral)

# A science's file formats are apart from it, so that a solver loads no library for files.
file(GLOB files_folders ${watched} RELATIVE ${CMAKE_CURRENT_LIST_DIR}
     ${CMAKE_CURRENT_LIST_DIR}/*/files)
list(TRANSFORM files_folders REPLACE /files$ "" OUTPUT_VARIABLE files_stands_on)
list(APPEND files_stands_on io)

if(NOT CMAKE_SCRIPT_MODE_FILE)
  return()
endif()

# Appends to `allowed` the folders of all the parts below one.
function(allow_below part)
  foreach(lower IN LISTS ${part}_stands_on)
    list(APPEND allowed ${${lower}_folders})
    allow_below(${lower})
  endforeach()
  set(allowed ${allowed} PARENT_SCOPE)
endfunction()

foreach(part IN LISTS rille_parts)
  set(allowed rille) # a public header is checked by the linker
  allow_below(${part})
  foreach(folder IN LISTS ${part}_folders)
    list(APPEND allowed ${folder})
    file(GLOB paths LIST_DIRECTORIES false ${CMAKE_CURRENT_LIST_DIR}/${folder}/*)
    foreach(path IN LISTS paths)
      file(STRINGS ${path} lines REGEX "^# *include \".*/")
      foreach(line IN LISTS lines)
        string(REGEX REPLACE "^[^\"]*\"([^\"]*)/[^/]*\".*" "\\1" included "${line}")
        if(NOT included IN_LIST allowed)
          message(SEND_ERROR "${path}: ${line} points up the layers")
        endif()
      endforeach()
    endforeach()
  endforeach()
endforeach()
