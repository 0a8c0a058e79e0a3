-- The digest by which a store knows a sweep's function, and its *parts*: a short digest for each
-- variable that the function reaches, which serves only to say what has changed.
local core = require "rille.core"
local keys = require "rille.sweep.keys"
local parcel = require "rille.sweep.parcel"

local identity = {}

local most_named, version_label = 3, "Rille's version"

--- That arrays share their elements matters only to a function that may write.
---@param own rille.sweep.Parcel
---@param id integer
---@param first_of table<integer, integer> by span, the first node that lies in it
---@return string
local function digest_of(own, id, first_of)
  local node = own.nodes[id]
  local digest = core.digest(node.fingerprint or node.values)
  if not node.span then return digest end
  first_of[node.span] = first_of[node.span] or id
  local first = own.may_write and first_of[node.span] or id
  local shift = node.values[5] - own.nodes[first].values[5]
  return core.digest { digest, core.digest(node.array), id - first, shift }
end

--- The digest, and the parts as lines of a short digest and a label.
---@param own rille.sweep.Parcel
---@return string, string
function identity.of(own)
  local all, first_of, by_label = { core.version }, {}, { [version_label] = { core.version } }
  local function add(label, value)
    by_label[label] = by_label[label] or {}
    table.insert(by_label[label], value)
  end
  for id, node in ipairs(own.nodes) do
    local digest = digest_of(own, id, first_of)
    all[2 * id], all[2 * id + 1] = digest, core.digest(node.links)
    for label, value in pairs(node.leaves or {}) do
      add(label, value)
    end
    local kind = node.values[1]
    if
      not (
        node.leaves
        or #node.links > 0 and (kind == "root" or kind == "cell")
        or kind == "builtin" and node.label == parcel.root_label
      )
    then
      add(node.label, digest)
    end
  end
  local lines = {}
  for label, values in pairs(by_label) do
    lines[#lines + 1] = core.digest(values):sub(1, 12) .. " " .. label:gsub("%c", "?")
  end
  return core.digest(all), table.concat(keys.sort(lines), "\n")
end

---@param parts string
---@return table<string, string>
local function read_parts(parts)
  local by_label = {}
  for digest, label in parts:gmatch "(%x+) ([^\n]*)" do
    by_label[label] = digest
  end
  return by_label
end

--- The labels whose values differ; or if there are none, those that only one of the two has.
---@param old string
---@param new string
---@return string[]
function identity.differences(old, new)
  local before, after, changed, lone = read_parts(old), read_parts(new), {}, {}
  for label, digest in pairs(after) do
    if before[label] ~= digest then table.insert(before[label] and changed or lone, label) end
  end
  for label in pairs(before) do
    if not after[label] then table.insert(lone, label) end
  end
  return keys.sort(changed[1] and changed or lone)
end

--- As "mass, opts.cutoff and 2 more".
---@param names string[]
---@return string
function identity.listing(names)
  if #names < 2 then return names[1] or "what the function reaches" end
  local shown = math.min(#names - 1, most_named)
  local last = #names == shown + 1 and names[#names] or ("%d more"):format(#names - shown)
  return table.concat(names, ", ", 1, shown) .. " and " .. last
end

return identity
