-- All that the Python package asks of Lua. It makes its modules and classes from what these give.
local calls = require "python.calls"
local catalogue = require "rille.help.catalogue"
local check = require "rille.check"
local core = require "rille.core"
local indexing = require "python.indexing"
local outline = require "rille.help.outline"
local public = require "rille.public"
local rille = require "rille"
local terminal = require "rille.terminal"
local tracing = require "rille.tracing"
local watch = require "rille.watch"

local python = {
  sweep = calls.sweep,
  get = indexing.get,
  set = indexing.set,
  tabulate = require "python.tabulate",
  text = require("rille.display").value,
}

--- The manual's way of naming the pixel at an image's centre.
---@param text string
---@return string
local function from_zero(text) return (text:gsub("(n[xy] // 2) %+ 1", "%1")) end

--- A copy that Python may read, with the words that are true there.
---@param field rille.help.Field
---@param section? rille.help.Section
---@return table
local function tell_field(field, section)
  local text, default = field.text, section and outline.default(section, field) or field.default
  if field.type:find "rille%.Position" then
    text = text:gsub("from 1%f[%D]", "from 0"):gsub("{first, last[^}]*}", "slice(start, stop)")
    default = default == "1" and "0" or default
  end
  return {
    name = field.name,
    type = field.type,
    kind = outline.type(field.type),
    text = from_zero(text),
    default = default,
    optional = field.optional,
  }
end

---@param fields rille.help.Field[]
---@param section? rille.help.Section
---@return table[]
local function tell_fields(fields, section)
  local told = {}
  for _, field in ipairs(fields) do
    local is_base = field.name == "base" and not catalogue.class_in(field.type)
    told[#told + 1] = not is_base and tell_field(field, section) or nil
  end
  return told
end

---@param f function
---@param entry rille.help.Entry
---@param has_receiver boolean
---@return table
local function tell_function(f, entry, has_receiver)
  local sections = {}
  for k, section in ipairs(outline.sections(entry)) do
    sections[k] = { title = section.title, fields = tell_fields(section.fields, section) }
  end
  return {
    target = calls.adapt(f, entry, has_receiver),
    text = from_zero(entry.text),
    example = entry.example,
    parameters = tell_fields(entry.parameters),
    options = tell_fields(catalogue.options(entry)),
    results = tell_fields(entry.results),
    sections = sections,
    has_receiver = has_receiver,
  }
end

---@param module string "" for the top
---@return table
local function module_of(module) return module == "" and rille or rille[module] end

--- The names of a module's functions and values, and then of its modules.
---@param module string
---@return string[], string[]
function python.names(module)
  local members, modules = {}, {}
  for _, name in ipairs(check.sorted_keys(module_of(module))) do
    table.insert(module == "" and core.kind(rille[name]) == "table" and modules or members, name)
  end
  return members, modules
end

---@param module string
---@return string?
function python.about(module)
  for _, page in ipairs(catalogue.manual().pages) do
    if page.name == module then return page.text end
  end
end

--- A value, or else nil and the account of a function.
---@param module string
---@param name string
---@return any, table?
function python.member(module, name)
  local value = module_of(module)[name]
  if type(value) ~= "function" then return value end
  local path = ("rille.%s.%s"):format(module, name):gsub("%.%.", ".")
  return nil, tell_function(value, catalogue.manual().entries[path], false)
end

---@param kind string
---@return rille.help.Class?
local function class_of(kind)
  local name = "rille." .. (kind == "traced" and "array" or kind)
  return catalogue.class_of(setmetatable({}, { __name = name }))
end

---@param kind string
---@return table<string, function>
local function methods_of(kind)
  return kind == "traced" and core.traced_methods or public.kinds[kind] or {}
end

--- The names of a kind's methods, its fields with their readers, and its metamethods.
---@param kind string
---@return table
function python.class(kind)
  local class, events = class_of(kind), {}
  local methods = methods_of(kind)
  local told = { text = class and from_zero(class.text), methods = {}, events = events }
  for _, name in ipairs(check.sorted_keys(class and class.methods or {})) do
    told.methods[#told.methods + 1] = methods[name] and name or nil
  end
  told.fields = tell_fields(class and catalogue.fields(class) or {})
  for _, field in ipairs(told.fields) do
    field.reader = calls.reader(field.name, field.type)
  end
  for event, f in pairs(public.classes[kind] or core.metatable(kind) or {}) do
    events[event:sub(3)] = type(f) == "function" and f or nil
  end
  return told
end

---@param kind string
---@param name string
---@return table
function python.method(kind, name)
  local entry = assert(class_of(kind)).methods[name]
  local is_borrowed = entry.method and (kind == "array" or kind == "traced")
  return tell_function(methods_of(kind)[name], entry, not is_borrowed)
end

--- Every kind of object. All modules are loaded, to learn their methods.
---@return string[]
function python.kinds()
  for _, name in ipairs(check.sorted_keys(package.preload)) do
    if name:find "^rille%." then require(name) end
  end
  return check.sorted_keys(public.kinds)
end

---@param object any
---@param key any
---@return any
function python.index(object, key) return object[key] end

--- Whether two values are views of the very same elements.
---@param a any
---@param b any
---@return boolean
function python.is_same(a, b)
  if not (check.is_array(a) and check.is_array(b)) or a.size * b.size == 0 then return false end
  local function place(array)
    local layout = core.layout(array)
    local steps, shape = table.concat(layout.strides, " "), table.concat(array.shape, " ")
    return table.concat({ layout.storage, layout.origin, steps, shape }, ",")
  end
  return place(a) == place(b)
end

--- Refuses a branch on a traced value, even if the function catches the error.
---@param cause string
function python.refuse_branch(cause)
  if tracing.current then tracing.current.refusal = cause end
end

---@param source string
---@param ... any
---@return any ...
function python.run(source, ...)
  local chunk = load("return " .. source, "=lua", "t")
  return (chunk or assert(load(source, "=lua", "t")))(...)
end

function python.collect() collectgarbage() end

---@param figure rille.plot.Figure
---@return string
local function png(figure) return require("rille.plot.figure").png(figure) end
python.png = core.guard("show", png)

--- Sends what Lua prints through Python's streams, where a notebook finds it.
---@param write fun(is_error: boolean, text: string)
---@param show fun(figure: any): boolean
---@param follow fun(f: function): function?, any[]? as watch.lua describes it
function python.connect(write, show, follow)
  watch.add_host({ core.python_codes() }, follow)
  local streams = { [io.stdout] = false, [io.stderr] = true }
  local methods = getmetatable(io.stdout).__index
  local write_file = methods.write
  function methods.write(file, ...)
    if streams[file] == nil then return write_file(file, ...) end
    write(streams[file], table.concat { ... })
    return file
  end
  rawset(io, "write", function(...) return io.output():write(...) end)
  rawset(_G, "print", function(...)
    local texts = table.pack(...)
    for k = 1, texts.n do
      texts[k] = tostring(texts[k])
    end
    write(false, table.concat(texts, "\t") .. "\n")
  end)
  terminal.show_elsewhere = show
end

return python
