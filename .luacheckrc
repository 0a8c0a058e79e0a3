std = "lua54"
max_line_length = 100
include_files = { "lua_bindings/**/*.lua", "python/**/*.lua", "repl/**/*.lua", "scripts/**/*.lua", "tests/**/*.lua" }
files["lua_bindings/types"] = { max_line_length = false }
files["lua_bindings/api"] = { max_line_length = 150, globals = { "rille" }, unused = false }
files["scripts"] = { read_globals = { "rille" } }
files["tests"] = { std = "+busted" }
exclude_files = { "tests/data" }
files["lua_bindings/api/modules"] = { max_line_length = false } -- a script writes them
