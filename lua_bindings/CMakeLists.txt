# The Lua interface: once as objects, for the rille program, and once as a module for stock Lua.
# Both take Lua's headers alone, so that a process never holds two copies of Lua.

file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/lua lua/*.lua)
file(GLOB definitions CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/api api/*.lua)

add_library(rille_bindings OBJECT ${sources})
rille_embed(rille_bindings rille_lua_modules ${CMAKE_CURRENT_SOURCE_DIR}/lua ${scripts})
rille_embed(rille_bindings rille_lua_definitions ${CMAKE_CURRENT_SOURCE_DIR}/api ${definitions})
set_target_properties(rille_bindings PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(rille_bindings PUBLIC . ${PROJECT_SOURCE_DIR}/engine)
target_include_directories(rille_bindings SYSTEM PUBLIC ${LUA_INCLUDE_DIRS})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/engine
     ${PROJECT_SOURCE_DIR}/engine/*/options.def)
list(TRANSFORM modules REPLACE /.* "")
list(JOIN modules " " modules)
set_source_files_properties(modules.c PROPERTIES COMPILE_DEFINITIONS RILLE_MODULES="${modules}")
target_link_libraries(rille_bindings PUBLIC rille m)

add_library(rille_module MODULE)
target_link_libraries(rille_module PRIVATE rille_bindings)
set_target_properties(rille_module PROPERTIES OUTPUT_NAME rille PREFIX "")
rille_binary(rille_module lib/lua/5.4)
