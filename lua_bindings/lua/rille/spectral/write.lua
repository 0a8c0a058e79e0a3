-- Writing HPP's three layouts. What those cannot hold goes into attributes, which HPP ignores.
local check = require "rille.check"
local core = require "rille.core"
local database = require "rille.spectral.database"
local described = require "rille.described"
local hdf5 = require "rille.files.hdf5"
local options = require "rille.options"
local shaping = require "rille.shaping"

local format = 1

--- The arrays of one dataset, by the endings of their names in the file.
---@alias rille.spectral.Parts table<string, rille.Array>

--- The indices, from 0, of places in a row-major array, which count from 1.
---@param places rille.Array
---@param shape integer[]
---@return rille.Array [place, axis]
local function indices_at(places, shape)
  local indices, rest = core.full({ #places, #shape }, "int32", places.context, 0), places - 1
  for axis = #shape, 1, -1 do
    indices[{ {}, axis }], rest = core.copy(rest % shape[axis], "int32"), rest // shape[axis]
  end
  return indices
end

---@param db rille.spectral.Database
---@param layout string
---@return table<string, rille.spectral.Parts>
local function parts_of(db, layout)
  local parts, samples = {}, nil
  if layout == "raw" then
    local size = core.from_table(db.shape, "int64", "cpu"):prod()
    local indices = indices_at(core.sequence(size, "int64", db.context, 1, 1), db.shape)
    local exact <close> = database.new(db, { device = db.context })
    samples = core.to(core.look_up(exact.series, indices, { base = 0 }, true), "cpu")
  end
  local found = database.by_name(db)
  for k, name in ipairs(db.names) do
    local own = found[name]
    parts[name] = samples and { [""] = core.reshape(samples[{ {}, k }], db.shape) }
      or {
        _vals = own.list.coefficients[{ {}, own.column }],
        _coords = layout == "per_dataset" and own.list.numbers or nil,
      }
  end
  return parts
end

--- HPP's other layouts hold all nine components of a crystal's two tensors.
---@param parts table<string, rille.spectral.Parts>
local function complete_tensors(parts)
  local function combine(first, factor, second)
    local made = {}
    for ending, array in pairs(parts[first]) do
      made[ending] = ending == "_coords" and array
        or factor * (second and array + parts[second][ending] or array)
    end
    return made
  end
  parts.sigma_prime_22 = combine("sigma_prime_00", -1, "sigma_prime_11")
  for k, pair in ipairs { "01", "02", "12" } do
    parts["sigma_prime_" .. pair:reverse()] = parts["sigma_prime_" .. pair]
    parts["W_p_" .. pair:reverse()] = combine("W_p_" .. pair, -1)
    parts[("W_p_%d%d"):format(k - 1, k - 1)] = combine("W_p_01", 0)
  end
end

--- The shape of a tensor with just these components, if they are all of it and alike.
---@param members string[] sorted
---@param parts table<string, rille.spectral.Parts>
---@return integer[]?
local function tensor_shape(members, parts)
  local last, shape, count = members[#members]:match "%d+$", {}, 1
  for axis = 1, #last do
    shape[axis] = tonumber(last:sub(axis, axis)) + 1
    count = count * shape[axis]
  end
  for _, name in ipairs(members) do
    local digits, ending = name:match "%d+$", next(parts[name])
    if #digits ~= #last or #shape + parts[name][ending].ndim > 7 then return nil end
    if #parts[name][ending] ~= #parts[members[1]][ending] then return nil end
    for axis, length in ipairs(shape) do
      if tonumber(digits:sub(axis, axis)) >= length then return nil end
    end
  end
  return count > 1 and count == #members and shape or nil
end

--- Joins datasets such as t_00 to t_11 into the tensor t.
---@param parts table<string, rille.spectral.Parts>
local function join_tensors(parts)
  local groups = {}
  for _, name in ipairs(check.sorted_keys(parts)) do
    local stem = name:match "^(.+)_%d+$"
    if stem and not parts[stem] and not stem:find "^grid_" and stem ~= "unified" then
      groups[stem] = groups[stem] or {}
      table.insert(groups[stem], name)
    end
  end
  for stem, members in pairs(groups) do
    local shape, joined = tensor_shape(members, parts), {}
    for ending, first in pairs(shape and parts[members[1]] or {}) do
      local arrays, whole = {}, { table.unpack(shape or {}) }
      for k, name in ipairs(members) do
        arrays[k] = parts[name][ending]
      end
      joined[ending] = core.reshape(
        shaping.stack(arrays),
        table.move(first.shape, 1, first.ndim, #whole + 1, whole)
      )
    end
    for _, name in ipairs(shape and members or {}) do
      parts[stem], parts[name] = joined, nil
    end
  end
end

---@param name string
local function check_name(name)
  local is_reserved = name == "unified"
    or name:find "^grid_"
    or name:find "_coords$"
    or name:find "_vals$"
  if is_reserved or name == "" or name == "." or name:find "[/%c]" then
    check.fail("the name %s cannot stand for a dataset in HPP's files", core.describe(name))
  end
end

---@param db rille.spectral.Database
---@return table[]
local function attributes_of(db)
  local attributes = {
    { "/\nrille_format", core.from_table(format, "int64", "cpu") },
    { "/\nrille_names", db.names },
    { "/\nrille_lost", core.from_table(db.lost, "float64", "cpu") },
  }
  for _, field in ipairs(db.material and { "lattice", "m", "gdot0" } or {}) do
    local value = db.material[field]
    local stored = type(value) == "string" and value or core.from_table(value, "float64", "cpu")
    attributes[#attributes + 1] = { "/\nrille_" .. field, stored }
  end
  return attributes
end

---@param db rille.spectral.Database
---@param path string
---@param opts? table
return function(db, path, opts)
  local is_unified = #db.lists == 1
  opts = options.read(opts, described.DatabaseSaveOptions)
  local layout = opts.layout or is_unified and "unified" or "per_dataset"
  if layout == "unified" and not is_unified then
    check.fail "its datasets have rows of their own; save it as 'per_dataset' or 'raw'"
  end
  for _, name in ipairs(db.names) do
    check_name(name)
  end
  local parts, fits = parts_of(db, layout), math.max(table.unpack(db.shape)) <= 0xFFFF
  if layout ~= "unified" then
    local is_crystal = database.is_crystal(database.order_names(parts))
    if is_crystal and (is_unified or layout == "raw") then complete_tensors(parts) end
    join_tensors(parts)
  end
  local datasets = {
    { "grid_dims", core.from_table(db.shape, "int32", "cpu"), as_uint16 = fits },
    { "grid_starts", core.from_table(db.starts, "float64", "cpu") },
    { "grid_ends", core.from_table(db.ends, "float64", "cpu") },
    layout == "unified" and { "unified_coords", db.lists[1].numbers, as_uint16 = fits } or nil,
  }
  for _, name in ipairs(check.sorted_keys(parts)) do
    for _, ending in ipairs(check.sorted_keys(parts[name])) do
      table.insert(
        datasets,
        { name .. ending, parts[name][ending], as_uint16 = fits and ending == "_coords" }
      )
    end
  end
  hdf5.replace(path, datasets, attributes_of(db), opts.overwrite, "database")
end
