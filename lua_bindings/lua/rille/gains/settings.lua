-- A solver's options, as users give them and as the engine takes them.
local check = require "rille.check"
local contract = require "rille.contract"
local core = require "rille.core"
local gaps = require "rille.radio.gaps"
local options = require "rille.options"
local places = require "rille.radio.places"
local solution = require "rille.gains.solution"
local units = require "rille.units"

local settings = {}

local engine_schemas
settings.schemas, engine_schemas = contract.schemas "gains"

--- By the parts of the option `smoothness`, their kinds.
local smoothness_schema = {
  width = "number|string",
  reference = "number|string",
  exponent = "number",
  truncate = "boolean",
  directions = "table|array",
  antennas = "table|array",
}

--- The engine has an option for each part.
---@param given any
---@return table
local function smoothness_of(given)
  if not given then return {} end
  local own = options.read(type(given) == "table" and given or { width = given }, smoothness_schema)
  options.require(own, "width")
  return {
    smoothness = units.frequency(own.width, "the smoothness's width"),
    smoothness_reference = own.reference
      and units.frequency(own.reference, "the smoothness's reference"),
    smoothness_exponent = own.exponent,
    smoothness_truncate = own.truncate,
    smoothness_directions = own.directions and check.array(own.directions, "directions", "cpu"),
    smoothness_antennas = own.antennas and check.array(own.antennas, "antennas", "cpu"),
  }
end

--- Each antenna's group from 0, or -1.
---@param groups table
---@param antennas rille.Antenna[]
---@return rille.Array
local function groups_of(groups, antennas)
  local group_of = core.full(#antennas, "int32", "cpu", -1)
  for k, group in ipairs(check.list(groups, "groups")) do
    if type(group) ~= "table" and not check.is_array(group) or #group == 0 then
      check.fail "groups is a list of lists of antennas, as in {{1, 2, 3}}"
    end
    for _, place in ipairs(places.antenna_places(antennas, group)) do
      if group_of[place] ~= -1 and group_of[place] ~= k - 1 then
        check.fail("antenna '%s' is in two groups", antennas[place].name)
      end
      group_of[place] = k - 1
    end
  end
  return group_of
end

---@param given? boolean|string
---@return string?
local function propagation_of(given)
  if type(given) == "string" then return options.choice(given, "propagate", { "converged" }) end
  return given and "always" or nil
end

--- The options of the engine's solver.
---@param opts table checked against the schema
---@param vis rille.Visibilities
---@param directions integer
---@return table
function settings.for_engine(opts, vis, directions)
  solution.check_slots(opts, directions)
  places.antenna_places(vis.antennas, opts.reference or {})
  local own, exposure = options.merge(opts, smoothness_of(opts.smoothness)), gaps.exposure(vis)
  own.same_rows = true -- the solver compares them itself, with their scans and windows
  own.base, own.exposure = 1, exposure > 0 and exposure < math.huge and exposure or nil
  own.channel_width = vis.window and gaps.marked_widths(gaps.windows_of(vis)) or vis.channel_width
  own.slots = opts.slots and core.from_table(opts.slots, "int64", "cpu")
  own.groups = opts.groups and groups_of(opts.groups, vis.antennas)
  own.propagate, own.constraint = propagation_of(opts.propagate), opts.constraint ~= nil
  return contract.for_engine(own, engine_schemas.GainPlanOptions)
end

return settings
