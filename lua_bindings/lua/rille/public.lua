-- Making functions and classes public. Only guarded functions reach users (see guard.c).
local check = require "rille.check"
local core = require "rille.core"

local public = {}

--- The methods of each kind of object, for help to find.
---@type table<string, table<string, function>>
public.kinds = {}

--- Puts all that the modules have into `target`, with each function guarded under its name.
---@param target table
---@param ... table<string, any>
---@return table
function public.add(target, ...)
  for _, module in ipairs { ... } do
    for name, value in pairs(module) do
      target[name] = type(value) == "function" and core.guard(name, value) or value
    end
  end
  return target
end

--- Methods that refuse any other receiver, which most often comes from a dot in place of a colon.
---@param kind string
---@param methods table<string, function>
---@return table<string, function>
function public.methods(kind, methods)
  local checked = {}
  for name, method in pairs(methods) do
    checked[name] = core.guard(name, function(self, ...)
      if core.kind(self) ~= kind then check.fail("call it with a colon, as x:%s(...)", name) end
      return method(self, ...)
    end)
  end
  public.kinds[kind] = checked
  return checked
end

--- The metatable for objects of a kind.
---@param kind string
---@param methods table<string, function>
---@param summary fun(self: any): string
---@return table
function public.class(kind, methods, summary)
  return {
    __name = "rille." .. kind,
    __index = public.methods(kind, methods),
    __tostring = summary,
  }
end

return public
