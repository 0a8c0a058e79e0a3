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
    local below = normal(item[1]:match "^(.-)\n"):sub(#start + 1)
    if below ~= "" and item[2] ~= nil then attributes[below] = attributes[below] or {} end
  end
  for _, item in ipairs(list) do
    local owner, name = item[1]:match "^(.-)\n(.*)$"
    local value, below, omission = item[2], normal(owner):sub(#start + 1), item.omission or ""
    local holder = below == "" and attributes or attributes[below]
    if value ~= nil and holder[name] ~= nil then omission = "its name is the path of an object" end
    if omission ~= "" then
      warn(("%s: left out the attribute %s of %s: %s"):format(path, name, owner, omission))
    elseif value ~= nil then
      if check.is_array(value) and value.ndim == 0 then value = core.item(value) end
      holder[name] = value
    end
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

--- The names of all that a file holds, without reading any of it: objects as "/group/data", and
--- attributes as "/group/data\nname". Last come those that would not load as they are stored.
---@param path string
---@return string[], string[], string[]
function hdf5.list(path)
  local objects, attribute_names, altered = {}, {}, {}
  local datasets, attributes = core.read_hdf5(path, "/", {}, {})
  for _, item in ipairs(datasets) do
    objects[#objects + 1] = item[1] ~= "" and "/" .. item[1] or nil
    altered[#altered + 1] = item.omission ~= "" and "/" .. item[1] or nil
  end
  for k, item in ipairs(attributes) do
    attribute_names[k] = item[1]
    altered[#altered + 1] = item.omission ~= "" and item[1] or nil
  end
  return objects, attribute_names, altered
end

--- For a message, up to five of the names that are not in a set.
---@param list string[]
---@param except table<string, boolean>
---@return string?
local function listing(list, except)
  local shown = {}
  for _, name in ipairs(list) do
    shown[#shown + 1] = not except[name] and name:gsub("^(.-)\n(.*)$", "%2 of %1") or nil
  end
  return shown[1] and saving.listing(shown)
end

--- What a file holds beyond these items.
---@param path string
---@param datasets table[]
---@param attributes table[]
---@return string?
local function find_loss(path, datasets, attributes)
  local user_block, written = core.hdf5_start(path), {}
  if not user_block then return nil end
  for _, list in ipairs { datasets, attributes } do
    for _, item in ipairs(list) do
      local name = item[1]:gsub("^/?", "/")
      while name and not written[name] do -- it, and the groups that it lies in
        written[name], name = true, name:match "^(.+)[/\n]"
      end
    end
  end
  local objects, attribute_names, altered = hdf5.list(path)
  local lost, lost_attributes = listing(objects, written), listing(attribute_names, written)
  if lost then return lost end
  if lost_attributes then return "the attributes " .. lost_attributes end
  if altered[1] then return ("text of several axes or a link (%s)"):format(listing(altered, {})) end
  return user_block > 0 and ("a user block of %d bytes"):format(user_block) or nil
end

--- Makes or replaces a whole file.
---@param path string
---@param datasets table[]
---@param attributes table[]
---@param overwrite? boolean
---@param kind? string as in rille.Replacement
function hdf5.replace(path, datasets, attributes, overwrite, kind)
  local function write() core.write_hdf5(path, datasets, attributes, false) end
  local function add() core.write_hdf5(path, datasets, attributes, true) end
  local function look() return find_loss(path, datasets, attributes) end
  saving.replace(path, "hdf5", overwrite, write, look, { kind = kind, add = add })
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
    if name:find "^/" and type(value) == "table" and value[1] == nil then
      add_attributes(list, owner .. normal(name), value)
    else
      if math.type(value) == "integer" then value = core.from_table(value, "int64", "cpu") end
      list[#list + 1] =
        { (owner == "" and "/" or owner) .. "\n" .. name, items.item(name, value)[2] }
    end
  end
end

--- A path can be spelt in two ways, as { ["a/b"] = ... } and as { a = { b = ... } }.
---@param list table[]
local function check_distinct(list)
  local seen = {}
  for _, item in ipairs(list) do
    if seen[item[1]] then check.fail("%s is given twice; keep one", listing({ item[1] }, {})) end
    seen[item[1]] = true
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
  check_distinct(datasets)
  check_distinct(attributes)
  if not opts.dataset then
    return hdf5.replace(path, datasets, attributes, opts.overwrite, opts.kind)
  end
  for _, item in ipairs(datasets) do
    item.overwrites = opts.overwrite
  end
  local function write() core.write_hdf5(path, datasets, attributes, true) end
  saving.add(path, "hdf5", opts.overwrite, write)
end

return hdf5
