-- A user's own CUDA kernel. Its declaration is read, so that each argument is checked and
-- converted.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local public = require "rille.public"

--- For each C type, the arrays that it may point into, and how string.pack writes one value.
local types = {}
for names, type in pairs {
  ["bool"] = { "bool", "B" },
  ["unsigned char, uint8_t"] = { "uint8", "B" },
  ["int, int32_t"] = { "int32", "i4" },
  ["unsigned, unsigned int, uint32_t"] = { "int32", "I4" },
  ["long, long int, long long, long long int, int64_t, ptrdiff_t"] = { "int64", "i8" },
  ["unsigned long, unsigned long long, uint64_t, size_t"] = { "int64", "I8" },
  ["float"] = { "float32", "f" },
  ["double"] = { "float64", "d" },
  ["float2, rille_complex64"] = { "complex64", "ff" },
  ["double2, rille_complex128"] = { "complex128", "dd" },
} do
  for name in names:gmatch "%a[^,]*" do
    types[name] = { dtype = type[1], format = type[2] }
  end
end

local preamble = '#include "core/portable.h"\n#line 1\n'

---@param text string such as "const float *__restrict__ x"
---@return table
local function read_parameter(text)
  local plain = text:gsub("%f[%w_]const%f[^%w_]", ""):gsub("__restrict_*", ""):gsub("%[%s*%]", "*")
  local type_name, name = plain:gsub("%*", " "):gsub("%s+", " "):match "^ ?(.-) ([%w_]+) ?$"
  local parameter =
    options.merge(types[type_name] or {}, { name = name, is_pointer = plain:find "%*" ~= nil })
  parameter.is_written = not text:find "^[^*]*%f[%w_]const%f[^%w_]"
  if not parameter.dtype and not (name and parameter.is_pointer) then
    check.fail(
      "the parameter '%s' must be a pointer, or a number of a plain C type",
      text:match "^%s*(.-)%s*$"
    )
  end
  return parameter
end

--- The source with C linkage for the kernel, the kernel's name, and its parameters.
---@param source string
---@param wanted? string
---@return string, string, table[]
local function read_declaration(source, wanted)
  local function blank(text) return (text:gsub("[^\n]", " ")) end
  local code =
    source:gsub("/%*.-%*/", blank):gsub("//[^\n]*", blank):gsub("__launch_bounds__%s*%b()", blank)
  local found, names = nil, {}
  for at, name, list in code:gmatch "()__global__%s+void%s+([%w_]+)%s*(%b())%s*{" do
    names[#names + 1] = name
    if name == (wanted or name) then found = { at = at, name = name, list = list:sub(2, -2) } end
  end
  if not found or (not wanted and #names > 1) then
    check.fail(
      "give as 'name' one of the source's __global__ void functions (%s)",
      table.concat(names, ", ")
    )
  end
  ---@cast found table
  local parameters, before = {}, source:sub(1, found.at - 1)
  for text in found.list:gmatch "[^,]*%w[^,]*" do
    parameters[#parameters + 1] = read_parameter(text)
  end
  local linkage = code:sub(1, found.at - 1):find 'extern%s*"C"%s*$' and "" or 'extern "C" '
  return preamble .. before .. linkage .. source:sub(found.at), found.name, parameters
end

---@param parameter table
---@param value any
---@return rille.Array|string
local function convert(parameter, value)
  local what = ("'%s'"):format(parameter.name)
  if parameter.is_pointer then
    if not check.is_array(value) then check.fail_type(what, "an array", value) end
    if value.dtype ~= (parameter.dtype or value.dtype) then
      check.fail("%s points to %s, but the array is %s", what, parameter.dtype, value.dtype)
    end
    if parameter.is_written then core.announce_write(value) end
    return value
  end
  local z = core.kind(value) == "complex" and value or { re = value, im = 0 }
  if parameter.dtype == "bool" and type(value) == "boolean" then z.re = value and 1 or 0 end
  local fits, bytes = pcall(string.pack, parameter.format, z.re, z.im)
  if not fits or type(z.re) ~= "number" or (z.im ~= 0 and not parameter.dtype:find "complex") then
    check.fail_type(what, "a number that its C type holds", value)
  end
  return bytes
end

---@param self table
---@param ... any
local function call(self, ...)
  local values, count, first = table.pack(...), #self.parameters, nil
  if values.n < count or values.n > count + 1 then
    check.fail("%s takes %d arguments, not %d", self.name, count, values.n)
  end
  local opts = options.read(
    values[count + 1],
    { threads = "natural", grid = "integer|table", block = "integer|table", shared = "natural" }
  )
  for k, parameter in ipairs(self.parameters) do
    values[k] = convert(parameter, values[k])
    first = first or parameter.is_pointer and values[k]
  end
  local block = opts.block or 256
  if not opts.grid and type(block) == "table" then
    check.fail "a block with several axes needs a grid"
  end
  local grid = opts.grid or -(-(opts.threads or first and first.size or 1) // math.max(1, block))
  core.launch(
    first and first.context or core.use(),
    self.source,
    self.name,
    grid,
    block,
    opts.shared or 0,
    table.unpack(values, 1, count)
  )
end

local class = public.class("kernel", {}, function(self) return "CUDA kernel " .. self.name end)
class.__call = core.guard("kernel", call)

---@param source string
---@param opts? table
---@return table
local function kernel(source, opts)
  check.string(source, "the source")
  local full, name, parameters =
    read_declaration(source, options.read(opts, { name = "string" }).name)
  return setmetatable({ source = full, name = name, parameters = parameters }, class)
end

return { kernel = kernel }
