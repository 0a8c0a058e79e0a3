# find_package(Rille) gives a target for each part, as Rille::sparse, and Rille::rille for them all.
# Where /lib is a link to /usr/lib, only this folder's real path leads to the headers.
get_filename_component(_rille_folder "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_rille_folder}/RilleTargets.cmake")
unset(_rille_folder)
