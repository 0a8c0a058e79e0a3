-- Reading one store, or several as one, as the tasks of a job array leave them.
local cells = require "rille.sweep.cells"
local check = require "rille.check"
local core = require "rille.core"
local identity = require "rille.sweep.identity"
local inputs = require "rille.sweep.inputs"
local keys = require "rille.sweep.keys"
local parcel = require "rille.sweep.parcel"
local schema = require "rille.sweep.schema"
local sources = require "rille.sweep.sources"
local stored = require "rille.sweep.stored"

local joining = {}

---@class rille.sweep.Origin what a store's points came from; format 1 says nothing of that
---@field source rille.sweep.Source
---@field digest? string|false of the function
---@field parts? string|false
---@field inputs table<string, string> the digests of each, by its description

local each_input = [[SELECT kind, name, group_concat(DISTINCT digest) FROM chosen
  JOIN inputs USING (point) GROUP BY kind, name]]

---@param path string
---@param opts table
---@param lists_inputs? boolean
---@return rille.sweep.Origin
function joining.open_one(path, opts, lists_inputs)
  inputs.note("store", path)
  local store, format = schema.open(path, false)
  local is_chosen, sweep = pcall(stored.choose, store, format, path, opts)
  if not is_chosen then
    core.release(store)
    error(sweep, 0)
  end
  local origin, of_function = { inputs = {} }, "SELECT digest, parts FROM sweeps WHERE id = ?"
  if format > 1 then
    origin.digest, origin.parts = table.unpack(core.store_query(store, { of_function, sweep }))
    local rows = lists_inputs and core.store_query(store, { each_input }) or {}
    for k = 1, #rows, 3 do
      origin.inputs[inputs.describe(rows[k], rows[k + 1])] = rows[k + 2]
    end
  end
  origin.source = sources.of_store(store, sweep, path)
  return origin
end

--- Tasks may give the function values of their own, but other code means that one is out of date.
---@param a rille.sweep.Origin
---@param b rille.sweep.Origin
---@return string[]
local function compare_functions(a, b)
  if not (a.parts and b.parts) or a.digest == b.digest then return {} end
  local labels = identity.differences(a.parts --[[@as string]], b.parts --[[@as string]])
  for _, label in ipairs(labels) do
    if label == parcel.root_label then
      local text = "%s and %s come from different functions; run the older one's sweep again"
      check.fail(text, a.source.path, b.source.path)
    end
  end
  return labels[1] and labels or { identity.listing(labels) }
end

--- What tells two stores' sweeps apart, if anything does.
---@param a rille.sweep.Origin
---@param b rille.sweep.Origin
---@return string?
local function difference(a, b)
  local over_a, over_b =
    table.concat(a.source.parameters, ", "), table.concat(b.source.parameters, ", ")
  if over_a ~= over_b then
    local text = "%s is over %s, and %s over %s; choose with 'parameters'"
    check.fail(text, a.source.path, over_a, b.source.path, over_b)
  end
  local names = compare_functions(a, b)
  if a.source.depends ~= b.source.depends then table.insert(names, "'depends'") end
  for name, digests in pairs(b.inputs) do
    if digests ~= (a.inputs[name] or digests) then table.insert(names, name) end
  end
  return names[1] and identity.listing(keys.sort(names))
end

--- A point that two stores have must be the same point.
---@param a rille.sweep.Origin
---@param b rille.sweep.Origin
---@param position integer in b
local function check_same(a, b, position)
  local differs, names, values = difference(a, b), b.source.parameters, {}
  if not differs then return end
  for k, name in ipairs(names) do
    values[k] = cells.decode(table.unpack(sources.read(b.source, "=" .. name, { position })))
  end
  local text = "%s and %s both have the point %s, but differ in %s; make that a parameter"
  check.fail(text, a.source.path, b.source.path, cells.point_text(names, values), differs)
end

--- For each key, a store and the position there. A point that is done wins over one that failed.
---@param origins rille.sweep.Origin[]
---@return table<string, integer[]>
local function find_places(origins)
  local by_key = {}
  for place, origin in ipairs(origins) do
    local compared = {}
    for position = 1, origin.source.count do
      local key = sources.read(origin.source, ".key", { position })[2]
      local other, there = table.unpack(by_key[key] or {})
      if other and not compared[other] then
        check_same(origins[other], origin, position)
        compared[other] = true
      end
      if not other or sources.read(origins[other].source, ".status", { there })[2] ~= "done" then
        by_key[key] = { place, position }
      end
    end
  end
  return by_key
end

--- Compares each store with the first, and with the first that has one of its inputs.
---@param origins rille.sweep.Origin[]
---@return string? a warning
local function compare_all(origins)
  local text, first_with = nil, {}
  for _, origin in ipairs(origins) do
    local others = { [origins[1]] = true }
    for name in pairs(origin.inputs) do
      first_with[name] = first_with[name] or origin
      others[first_with[name]] = true
    end
    for other in pairs(others) do
      local differs = other ~= origin and difference(other, origin)
      text = text
        or differs
          and ("%s and %s differ in %s"):format(other.source.path, origin.source.path, differs)
    end
  end
  return text and text .. "; their points are joined as those of one sweep" or nil
end

--- The points of all, in the order of their keys.
---@param paths string[]
---@param opts table
---@return rille.sweep.Source
function joining.open_several(paths, opts)
  local origins, members, listed, places = {}, {}, {}, {}
  for k, path in ipairs(paths) do
    origins[k] = joining.open_one(path, opts, true)
    members[k] = origins[k].source
  end
  local warning = compare_all(origins)
  local by_key = find_places(origins)
  if warning then warn(warning) end
  for key in pairs(by_key) do
    listed[#listed + 1] = key
  end
  for k, key in ipairs(keys.sort(listed)) do
    places[2 * k - 1], places[2 * k] = table.unpack(by_key[key])
  end
  return {
    members = members,
    places = places,
    count = #listed,
    parameters = members[1].parameters,
    results = sources.all_results(members),
    depends = members[1].depends,
    path = #paths > 1 and ("%d stores"):format(#paths) or paths[1],
  }
end

return joining
