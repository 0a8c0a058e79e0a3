-- lua5.4 follow.lua PAGE: writes each code block that starts with its file's name.
local function read(path)
  local file <close> = assert(io.open(path))
  return file:read "a"
end

local function write(path, text)
  assert(os.execute("mkdir -p " .. path:match "(.*)/"))
  local file <close> = assert(io.open(path, "w"))
  assert(file:write(text))
end

local page = assert(read(arg[1]):match "## Adding a solver.*")

for path, code in page:gmatch "```%a+\n[/%-][*%-] ([%w_/.]+)[^\n]*\n(.-)```" do
  write(path, code)
end
