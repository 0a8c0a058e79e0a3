-- HDF5 datasets and attributes.
local check = require "rille.check"
local core = require "rille.core"
local items = require "rille.files.items"
local options = require "rille.options"
local saving = require "rille.files.saving"

local hdf5 = {
  load_schema = { dataset = "string", members = "table" },
  guards_old_file = true,
  save_schema = { dataset = "string", attributes = "table" },
}

local unnamed = "data"

--- A path with one slash first and none last; "" for the root.
---@param path? string
---@return string
local function normal(path) return (("/" .. (path or "") .. "/"):gsub("/+", "/"):sub(1, -2)) end

--- Those of `start` by name, and those of each object below it under "/" and its path from there.
---@param path string
---@param list table[]
---@param start string
---@return table
local function attributes_of(path, list, start)
  local attributes = {}
  for _, item in ipairs(list) do
    local owner, name = item[1]:match "^(.-)\n(.*)$"
    local value, below, holder = item[2], normal(owner):sub(#start + 1), attributes
    if (item.omission or "") ~= "" then
      warn(("%s: left out the attribute %s of %s: %s"):format(path, name, owner, item.omission))
    elseif below ~= "" and value ~= nil then
      holder = attributes[below] or {}
      attributes[below] = holder
    end
    if check.is_array(value) and value.ndim == 0 then value = core.item(value) end
    holder[name] = value
  end
  return options.second_result(attributes)
end

---@param path string
---@param opts table `needs_all` makes an error of a dataset that is left out
---@return any, table
function hdf5.load(path, opts)
  local start, chosen = normal(opts.dataset), items.chosen(opts.members, "members")
  for k, name in ipairs(chosen or {}) do
    chosen[k] = (start .. normal(name)):sub(2)
  end
  local list, attributes = core.read_hdf5(path, start == "" and "/" or start, chosen)
  local datasets = items.readable(path, list, chosen, opts.needs_all)
  local root_has_attributes = attributes[1] and attributes[1][1]:find "^/\n"
  local is_bare = #datasets == 1 and datasets[1][1] == unnamed and not root_has_attributes
  if start == "" and is_bare and not chosen then start = normal(unnamed) end
  for _, item in ipairs(datasets) do
    item[1] = item[1]:sub(#start + 1)
  end
  local named = items.by_name(path, datasets, opts.device)
  return named[""] or named, attributes_of(path, attributes, start)
end

--- The signature may follow a block of the user's, as in MATLAB's files.
---@param path string
---@return boolean
function hdf5.has_signature(path) return core.file_start(path):find "\x89HDF\r\n" ~= nil end

--- The names of all that a file holds, without reading any of it: objects as "/group/data", and
--- attributes as "/group/data\nname".
---@param path string
---@return string[], string[]
function hdf5.list(path)
  local objects, attribute_names = {}, {}
  local datasets, attributes = core.read_hdf5(path, "/", {}, {})
  for _, item in ipairs(datasets) do
    objects[#objects + 1] = item[1] ~= "" and "/" .. item[1] or nil
  end
  for k, item in ipairs(attributes) do
    attribute_names[k] = item[1]
  end
  return objects, attribute_names
end

--- What a file holds beyond these items. Attributes count unless Rille wrote them.
---@param path string
---@param origin rille.Origin
---@param datasets table[]
---@param attributes table[]
---@return string?
local function find_loss(path, origin, datasets, attributes)
  if not hdf5.has_signature(path) then return nil end
  local written, lost = {}, {}
  for _, list in ipairs { datasets, attributes } do
    for _, item in ipairs(list) do
      local name = item[1]:gsub("^/?", "/")
      while name and not written[name] do -- it, and the groups that it lies in
        written[name], name = true, name:match "^(.+)[/\n]"
      end
    end
  end
  local objects, attribute_names = hdf5.list(path)
  for _, name in ipairs(objects) do
    lost[#lost + 1] = not written[name] and name or nil
  end
  if lost[1] then return saving.listing(lost) end
  for _, name in ipairs(origin == "foreign" and attribute_names or {}) do
    lost[#lost + 1] = not written[name] and name:gsub("^(.-)\n(.*)$", "%2 of %1") or nil
  end
  return lost[1] and "the attributes " .. saving.listing(lost)
end

--- Makes or replaces a whole file.
---@param path string
---@param datasets table[]
---@param attributes table[]
---@param overwrite? boolean
---@param kind? string as for saving.replace
function hdf5.replace(path, datasets, attributes, overwrite, kind)
  local function write() core.write_hdf5(path, datasets, attributes, false) end
  local function look(origin) return find_loss(path, origin, datasets, attributes) end
  saving.replace(path, "hdf5", overwrite, write, look, kind)
end

--- A table by name becomes a group.
---@param list table[]
---@param path string
---@param content any
local function add_datasets(list, path, content)
  if #path > 1000 then check.fail "a dataset's path has at most 1000 bytes" end
  if not items.is_named(content) then return table.insert(list, items.item(path, content)) end
  for _, name in ipairs(check.sorted_keys(content)) do
    add_datasets(list, path .. normal(tostring(name)), content[name])
  end
end

---@param list table[]
---@param owner string
---@param attributes table
local function add_attributes(list, owner, attributes)
  for _, key in ipairs(check.sorted_keys(attributes)) do
    local name, value = tostring(key), attributes[key]
    if name:find "^/" and type(value) == "table" then
      add_attributes(list, owner .. normal(name), value)
    else
      if math.type(value) == "integer" then value = core.from_table(value, "int64", "cpu") end
      list[#list + 1] =
        { (owner == "" and "/" or owner) .. "\n" .. name, items.item(name, value)[2] }
    end
  end
end

---@param path string
---@param content any
---@param opts table
function hdf5.save(path, content, opts)
  local start, datasets, attributes = normal(opts.dataset), {}, {}
  if start == "" and not items.is_named(content) then start = "/" .. unnamed end
  add_datasets(datasets, start, content)
  add_attributes(attributes, start, opts.attributes or {})
  if not opts.dataset then
    return hdf5.replace(path, datasets, attributes, opts.overwrite, opts.kind)
  end
  local function write() core.write_hdf5(path, datasets, attributes, true) end
  saving.add(path, "hdf5", opts.overwrite, write)
end

return hdf5
