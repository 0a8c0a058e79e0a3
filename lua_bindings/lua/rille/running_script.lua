-- Which script is running. A worker of a sweep answers for its dealer's.
local core = require "rille.core"

local running_script = {}

local open = io.open -- as it was before a sweep began to note what its points read

---@type string?
local digest

--- Tells this run of the script from the others.
running_script.run = ("%x-%x"):format(os.time(), core.hash(tostring(core.clock())))

--- Its path, the FNV-1a of its text when first asked for, and its arguments; if there is one.
---@return string?, string?, string?
function running_script.describe()
  local path = arg and arg[-1] and arg[0]
  if not path then return end
  local file <close> = not digest and open(path, "rb") or nil
  local text = file and file:read "a"
  digest = digest or text and ("%016x"):format(core.hash(text))
  return path, digest, table.concat(arg, " ")
end

--- All of this as a list of plain values, for `adopt`.
---@return any[]
function running_script.list()
  local path = running_script.describe()
  return { running_script.run, digest or false, path or false, table.unpack(path and arg or {}) }
end

---@param list any[]
function running_script.adopt(list)
  running_script.run, digest = list[1], list[2] or nil
  _G.arg = list[3] and { [-1] = "rille", [0] = list[3], table.unpack(list, 4) } or {}
end

return running_script
