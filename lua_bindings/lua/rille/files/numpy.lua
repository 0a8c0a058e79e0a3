-- NumPy's .npy and .npz.
local check = require "rille.check"
local core = require "rille.core"
local items = require "rille.files.items"
local saving = require "rille.files.saving"

local npy, npz = {}, { load_schema = { members = "table" }, guards_old_file = true }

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
  local chosen = items.chosen(opts.members, "members")
  local list = core.read_npz(path, chosen)
  local arrays = items.by_name(path, items.readable(path, list, chosen), opts.device)
  return #list == 1 and not chosen and arrays[unnamed] or arrays
end

---@param path string
---@param named table
---@return string?
local function find_loss(path, named)
  local lost = {}
  for _, item in ipairs(core.file_start(path):find "^PK" and core.read_npz(path, {}) or {}) do
    lost[#lost + 1] = named[item[1]] == nil and item[1] or nil
  end
  return lost[1] and saving.listing(lost)
end

---@param path string
---@param content any
---@param opts table
function npz.save(path, content, opts)
  local named = items.is_named(content) and content or { [unnamed] = content }
  local list = items.list(named)
  local function write() core.write_npz(path, list) end
  saving.replace(path, "npz", opts.overwrite, write, function() return find_loss(path, named) end)
end

return { npy = npy, npz = npz }
