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

--- A source; and its function's digest and parts, if the store has them.
---@param path string
---@param opts table
---@return rille.sweep.Source, {digest: string|false, parts: string|false}
function joining.open_one(path, opts)
  inputs.note("store", path)
  local store, format = schema.open(path, false)
  local is_chosen, sweep = pcall(stored.choose, store, format, path, opts)
  if not is_chosen then
    core.release(store)
    error(sweep, 0)
  end
  local facts = format > 1
      and core.store_query(store, { "SELECT digest, parts FROM sweeps WHERE id = ?", sweep })
    or {}
  return sources.of_store(store, sweep, path), { digest = facts[1], parts = facts[2] }
end

--- What tells two stores' sweeps apart. Tasks may give the function values of their own, but other
--- code means that one of the stores is out of date.
---@param members rille.sweep.Source[]
---@param facts table[]
---@param a integer
---@param b integer
---@return string[]
local function differences(members, facts, a, b)
  local first, second = members[a], members[b]
  if keys.text(first.parameters) ~= keys.text(second.parameters) then
    check.fail(
      "%s is over %s, and %s over %s; choose with 'parameters'",
      first.path,
      table.concat(first.parameters, ", "),
      second.path,
      table.concat(second.parameters, ", ")
    )
  end
  local names = first.depends ~= second.depends and { "'depends'" } or {}
  if not (facts[a].parts and facts[b].parts) or facts[a].digest == facts[b].digest then
    return names
  end
  local labels = identity.differences(facts[a].parts, facts[b].parts)
  for _, label in ipairs(labels[1] and labels or { identity.listing(labels) }) do
    if label == parcel.root_label then
      check.fail(
        "%s and %s come from different functions; run the older one's sweep again",
        first.path,
        second.path
      )
    end
    names[#names + 1] = label
  end
  return names
end

--- A point that two stores have must be the same point.
---@param members rille.sweep.Source[]
---@param facts table[]
---@param a integer
---@param b integer
---@param position integer in b
local function check_same(members, facts, a, b, position)
  local names, values = differences(members, facts, a, b), {}
  if not names[1] then return end
  for k, name in ipairs(members[b].parameters) do
    values[k] = cells.decode(table.unpack(sources.read(members[b], "=" .. name, { position })))
  end
  check.fail(
    "%s and %s both have the point %s, but differ in %s; make that a parameter",
    members[a].path,
    members[b].path,
    cells.point_text(members[b].parameters, values),
    identity.listing(names)
  )
end

--- For each key, a member and the position there. A point that is done wins over one that failed.
---@param members rille.sweep.Source[]
---@param facts table[]
---@return table<string, any[]>
local function find_places(members, facts)
  local by_key = {}
  for place, member in ipairs(members) do
    for position = 1, member.count do
      local key = sources.read(member, ".key", { position })[2]
      local other = by_key[key]
      if other then check_same(members, facts, other[1], place, position) end
      if not other or sources.read(members[other[1]], ".status", { other[2] })[2] ~= "done" then
        by_key[key] = { place, position }
      end
    end
  end
  return by_key
end

---@param members rille.sweep.Source[]
---@param facts table[]
local function compare(members, facts)
  local text
  for k = 2, #members do
    local names = differences(members, facts, 1, k)
    text = text
      or names[1]
        and ("%s and %s differ in %s"):format(
          members[1].path,
          members[k].path,
          identity.listing(names)
        )
  end
  return text
end

--- The points of all, in the order of their keys.
---@param paths string[]
---@param opts table
---@return rille.sweep.Source
function joining.open_several(paths, opts)
  local members, facts, listed, places = {}, {}, {}, {}
  for k, path in ipairs(paths) do
    members[k], facts[k] = joining.open_one(path, opts)
  end
  local difference = compare(members, facts)
  local by_key = find_places(members, facts)
  if difference then warn(difference .. "; their points are joined as those of one sweep") end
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
