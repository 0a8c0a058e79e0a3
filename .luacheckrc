std = "lua54"
max_line_length = 100
include_files = { "lua_bindings/**/*.lua", "scripts/**/*.lua", "tests/**/*.lua" }
files["lua_bindings/types"] = { max_line_length = false }
files["scripts"] = { read_globals = { "rille" } }
files["tests"] = { std = "+busted" }
