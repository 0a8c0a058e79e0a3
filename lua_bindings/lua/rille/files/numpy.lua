-- NumPy's .npy and .npz.
local check = require "rille.check"
local core = require "rille.core"
local items = require "rille.files.items"

local npy, npz = {}, {}

local unnamed = "arr_0" -- what NumPy calls an array that was saved without a name

---@param path string
---@param opts table
---@return rille.Array
function npy.load(path, opts) return core.read_npy(path, opts.device) end

---@param path string
---@param content any
function npy.save(path, content)
  if items.is_named(content) then check.fail "a .npy file holds one array; save several as .npz" end
  core.write_npy(path, items.array(content))
end

---@param path string
---@param opts table
---@return any
function npz.load(path, opts)
  local arrays, names = items.by_name(path, core.read_npz(path), opts.device)
  return #names == 1 and arrays[unnamed] or arrays
end

---@param path string
---@param content any
function npz.save(path, content)
  core.write_npz(path, items.list(items.is_named(content) and content or { [unnamed] = content }))
end

return { npy = npy, npz = npz }
