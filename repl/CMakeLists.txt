# The rille program, which alone links Lua.

pkg_check_modules(READLINE REQUIRED IMPORTED_TARGET readline>=7)

file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/lua lua/*.lua)
add_executable(rille_program ${sources})
rille_embed(rille_program rille_prompt_modules ${CMAKE_CURRENT_SOURCE_DIR}/lua ${scripts})
set_target_properties(rille_program PROPERTIES OUTPUT_NAME rille)
target_link_libraries(rille_program PRIVATE rille_bindings PkgConfig::LUA PkgConfig::READLINE)
rille_binary(rille_program bin)
