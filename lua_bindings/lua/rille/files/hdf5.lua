-- HDF5 datasets and attributes.
local check = require "rille.check"
local core = require "rille.core"
local items = require "rille.files.items"
local options = require "rille.options"

local hdf5 = {
  load_schema = { dataset = "string" },
  save_schema = { dataset = "string", attributes = "table" },
}

local unnamed = "data"

--- A path with one slash first and none last; "" for the root.
---@param path? string
---@return string
local function normal(path) return (("/" .. (path or "") .. "/"):gsub("/+", "/"):sub(1, -2)) end

--- Those of `start` by name, and those of each object below it under "/" and its path from there.
---@param list table[]
---@param start string
---@return table
local function attributes_of(list, start)
  local attributes = {}
  for _, item in ipairs(list) do
    local owner, name = item[1]:match "^(.-)\n(.*)$"
    local value, below, holder = item[2], normal(owner):sub(#start + 1), attributes
    if below ~= "" then
      holder = attributes[below] or {}
      attributes[below] = holder
    end
    if check.is_array(value) and value.ndim == 0 then value = core.item(value) end
    holder[name] = value
  end
  return options.second_result(attributes)
end

---@param path string
---@param opts table
---@return any, table
function hdf5.load(path, opts)
  local start = normal(opts.dataset)
  local datasets, attributes = core.read_hdf5(path, start == "" and "/" or start)
  local root_has_attributes = attributes[1] and attributes[1][1]:find "^/\n"
  if start == "" and #datasets == 1 and datasets[1][1] == unnamed and not root_has_attributes then
    start = normal(unnamed)
  end
  for _, item in ipairs(datasets) do
    item[1] = item[1]:sub(#start + 1)
  end
  local named = items.by_name(path, datasets, opts.device)
  return named[""] or named, attributes_of(attributes, start)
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
  core.write_hdf5(path, datasets, attributes, opts.dataset ~= nil)
end

return hdf5
