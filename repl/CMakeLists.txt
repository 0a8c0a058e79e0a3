# The rille program, which alone links Lua.

pkg_check_modules(READLINE REQUIRED IMPORTED_TARGET readline)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(rille_program ${sources})
set_target_properties(rille_program PROPERTIES OUTPUT_NAME rille)
target_link_libraries(rille_program PRIVATE rille_bindings PkgConfig::LUA PkgConfig::READLINE)
