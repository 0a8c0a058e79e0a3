-- Making functions and classes public. Only guarded functions reach users (see guard.c).
local check = require "rille.check"
local core = require "rille.core"
local sharing = require "rille.sharing"

local public = {}

--- The methods of each kind of object, for help to find.
---@type table<string, table<string, function>>
public.kinds = {}

--- Each kind's metatable and summary, by which a sweep finds the class again in a worker.
---@type table<string, table>, table<string, function>
public.classes, public.summaries = {}, {}

--- How many parameters a function names; nil if it takes `...`, and so counts for itself.
---@param f function
---@return integer?
local function arity(f)
  local info = debug.getinfo(f, "u")
  return not info.isvararg and info.nparams or nil
end

--- The guarded form of a function, which refuses more arguments than it has parameters.
---@param name string
---@param f function
---@param is_method? boolean so that messages do not count the receiver
---@return function
function public.guard(name, f, is_method) return core.guard(name, f, arity(f), is_method) end

--- Puts all that the modules have into `target`, with each function guarded under its name.
---@param target table
---@param ... table<string, any>
---@return table
function public.add(target, ...)
  for _, module in ipairs { ... } do
    for name, value in pairs(module) do
      target[name] = type(value) == "function" and public.guard(name, value) or value
    end
  end
  return target
end

--- The functions of modules that are loaded on first use, as most runs need few of them.
---@param folder string such as "rille.thermal"
---@param names table<string, string> by module, its functions, each as "name" or as
--- "name=its name in the module"; a module may be one function
---@return table<string, any>
function public.on_first_use(folder, names)
  local functions = {}
  for module, list in pairs(names) do
    local path = folder .. "." .. module
    for name, other in list:gmatch "([%w_]+)=?(%S*)" do
      local key = other ~= "" and other or name
      local loaded, guarded
      functions[name] = function(...)
        -- A traced function that calls `require` must be traced again at every call.
        if not loaded or loaded ~= package.loaded[path] then
          loaded = require(path)
          guarded = public.guard(name, type(loaded) == "table" and loaded[key] or loaded)
        end
        return guarded(...)
      end
    end
  end
  return functions
end

--- Methods that refuse any other receiver, which most often comes from a dot in place of a colon.
---@param kind string
---@param methods table<string, function>
---@param bodies? table<string, function> what to call in their place, with the same arguments
---@return table<string, function>
function public.methods(kind, methods, bodies)
  local checked = {}
  for name, method in pairs(methods) do
    local body, most = bodies and bodies[name] or method, arity(method)
    local function on_receiver(self, ...)
      if core.kind(self) ~= kind then check.fail("call it with a colon, as x:%s(...)", name) end
      return body(self, ...)
    end
    checked[name] = core.guard(name, on_receiver, most and math.max(most, 1), true)
  end
  public.kinds[kind] = checked
  return checked
end

--- Methods of which `free` acts once, and the others only before that.
---@param methods table<string, function>
---@return table<string, function>
local function until_freed(methods)
  local own = {}
  for name, method in pairs(methods) do
    own[name] = function(self, ...) return method(check.live(self), ...) end
  end
  function own.free(self)
    if rawget(self, "is_freed") or sharing.pinned[self] then return end
    methods.free(self)
    rawset(self, "is_freed", true)
  end
  return own
end

--- The metatable for objects of a kind. With a method `free`, they can be closed too.
---@param kind string
---@param methods table<string, function>
---@param summary fun(self: any): string
---@return table
function public.class(kind, methods, summary)
  local checked = public.methods(kind, methods, methods.free and until_freed(methods))
  public.summaries[kind] = summary
  public.classes[kind] = {
    __name = "rille." .. kind,
    __index = checked,
    __close = checked.free and function(self) checked.free(self) end, -- without the error
    __tostring = core.guard(
      "tostring",
      function(self)
        return rawget(self, "is_freed") and "freed " .. kind:gsub("_", " ") or summary(self)
      end
    ),
  }
  return public.classes[kind]
end

return public
