-- Which script is running.
local core = require "rille.core"

---@type string?
local digest

--- Its path, the FNV-1a of its text when first asked for, and its arguments; if there is one.
---@return string?, string?, string?
return function()
  local path = arg and arg[-1] and arg[0]
  if not path then return end
  local file <close> = not digest and io.open(path, "rb") or nil
  local text = file and file:read "a"
  digest = digest or text and ("%016x"):format(core.hash(text))
  return path, digest, table.concat(arg, " ")
end
