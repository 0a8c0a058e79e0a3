-- Random webs of closures, tables, metatables, modules and objects. The expected description of
-- each comes from walking the web itself, with no sweep.
local identity = require "rille.sweep.identity"
local on_each_device = require "support.devices"
local parcel = require "rille.sweep.parcel"
local rille = require "rille"
local warnings = require "support.warnings"

local kinds = {
  "table",
  "list",
  "class",
  "closure",
  "sharer",
  "module",
  "set",
  "array",
  "matrix",
  "material",
  "fused",
}

--- Each node has a number of its own, and is reached from the one before it. Other links go
--- anywhere.
local function draw_plan(seed)
  math.randomseed(seed)
  local plan = {}
  for k = 1, math.random(3, 14) do
    plan[k] = { kind = kinds[math.random(#kinds)], number = math.random(1, 99) + k / 128 }
  end
  for k, node in ipairs(plan) do
    node.next, node.other = k % #plan + 1, math.random(#plan)
  end
  return plan
end

--- The spelling differs in comments, lines, names of locals and the order of the enclosing ones.
local closure_sources = {
  [[local number, links = ...
    local function set(new) number = new end
    local function get() return number, links end
    return function(step) set(get() + step) return get() end, get]],
  [[-- the same again
    local unused, others, value = 0, select(2, ...), ...

    local function put(to) value = to end
    local function take() return value, others end
    return function(by)
      put(take() + by) -- on a line of its own
      return take()
    end, take]],
}

local function shuffled(list, is_respelt)
  for k = is_respelt and #list or 0, 2, -1 do
    local j = math.random(k)
    list[k], list[j] = list[j], list[k]
  end
  return list
end

--- By kind, what holds a number and a table of links.
local makers = {}

function makers.table(number, links, is_respelt)
  local own = {}
  for _, entry in
    ipairs(shuffled({ { "a", number }, { "b", links }, { 2.5, "x" }, { true, -0.0 } }, is_respelt))
  do
    own[entry[1]] = entry[2]
  end
  return own
end

function makers.list(number, links) return { number, nil, links, 0 / 0 } end

function makers.class(number, links)
  return setmetatable({}, { __index = function() return number end, links = links })
end

function makers.closure(number, links, is_respelt)
  return (load(closure_sources[is_respelt and 2 or 1])(number, links))
end

function makers.sharer(number, links, is_respelt)
  return { load(closure_sources[is_respelt and 2 or 1])(number, links) }
end

function makers.module(number, links, is_respelt, place)
  package.loaded["web_" .. place] = { number, links }
  local globals = { require = require, unreached = is_respelt and io.tmpfile() }
  return load(("return require 'web_%d'"):format(place), "=module", "t", globals)
end

function makers.set(number, links, is_respelt)
  local own = {}
  for _, member in ipairs(shuffled({ { number }, { 0 }, { -1, links } }, is_respelt)) do
    own[member] = true
  end
  return { set = own }
end

function makers.array(number, links, is_respelt)
  local whole = rille.array { { 1, number }, { is_respelt and 7 or 8, 9 } }
  return { whole[1], links }
end

function makers.matrix(number, links)
  return { rille.sparse.solver(rille.sparse.from_dense { { number, 1 }, { 0, 2 } }), links }
end

function makers.material(number, links) return { rille.crystal.material { h0 = number }, links } end

function makers.fused(number, links)
  return { rille.fuse(function(x) return x * number end), links }
end

--- All that can be learnt of a value by using it.
local function describe_value(value, seen)
  local kind = tostring(getmetatable(value) and getmetatable(value).__name or type(value))
  if kind == "number" then return ("%a"):format(value):gsub("%-nan", "nan") end
  if kind == "rille.array" then return table.concat(value:totable(), " ") end
  if kind == "rille.solver" then return describe_value(value:solve { 1, 2 }, seen) end
  if kind == "rille.material" then return tostring(value.h0) end
  if kind == "rille.fused" then return describe_value(value(rille.array { 1 }), seen) end
  if kind ~= "table" and kind ~= "function" then return tostring(value) end
  if seen[value] then return "#" .. seen[value] end
  seen.count = seen.count + 1
  seen[value] = seen.count
  local parts, keys = {}, {}
  local entries = kind == "function" and { value(1) } or value.set and {} or value
  for member in pairs(kind == "table" and rawget(value, "set") or {}) do
    entries[member[1]] = member
  end
  for key in pairs(getmetatable(value) and {} or entries) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
  for _, key in ipairs(keys) do
    parts[#parts + 1] = tostring(key) .. "=" .. describe_value(entries[key], seen)
  end
  if getmetatable(value) then
    parts = { value.anything, describe_value(getmetatable(value).links, seen) }
  end
  return ("{%d %s}"):format(#entries, table.concat(parts, ","))
end

--- A function that describes a new web.
local function weave(plan, is_respelt)
  local nodes, links = {}, {}
  for k, node in ipairs(plan) do
    links[k] = {}
    nodes[k] = makers[node.kind](node.number, links[k], is_respelt, k)
  end
  for k, node in ipairs(plan) do
    links[k].next, links[k].other = nodes[node.next], nodes[node.other]
  end
  local settings = { root = nodes[1], unreached = math.random() }
  return function() return describe_value(settings.root, { count = 0 }) end
end

local function digest_of(f) return (identity.of(parcel.pack(f))) end

on_each_device("a random web of values", function()
  after_each(function()
    for k = 1, 14 do
      package.loaded["web_" .. k] = nil
    end
  end)

  local function check_results(seeds, opts)
    for seed = 1, seeds do
      local plan = draw_plan(seed)
      local expected, f = weave(plan)(), weave(plan)
      warnings(function()
        local results = rille.sweep({ k = { 1, 2 } }, f, opts)
        assert.same({ expected, expected }, results:column "value", "seed " .. seed)
      end)
      assert.equal(expected, f(), "the sweep changed the script's values")
    end
  end

  it("gives each point what the script would get", function() check_results(60) end)

  it("gives a worker the same", function() check_results(8, { timeout = 600 }) end)

  it("has a digest that each of its numbers and links changes, and nothing else", function()
    for seed = 1, 40 do
      local plan = draw_plan(seed)
      local digest = digest_of(weave(plan))
      assert.equal(digest, digest_of(weave(plan, true)), "seed " .. seed)
      for _, node in ipairs(plan) do
        local number, other = node.number, node.other
        node.number = number * (1 + 2 ^ -52)
        assert.not_equal(digest, digest_of(weave(plan)), node.kind)
        node.number, node.other = number, other % #plan + 1
        assert.not_equal(digest, digest_of(weave(plan)), node.kind)
        node.other = other
      end
    end
  end)
end)
