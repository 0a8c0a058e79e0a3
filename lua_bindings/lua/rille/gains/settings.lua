-- A solver's options, as users give them and as the engine takes them.
local check = require "rille.check"
local core = require "rille.core"
local gaps = require "rille.radio.gaps"
local layout = require "rille.gains.layout"
local options = require "rille.options"
local places = require "rille.radio.places"
local sky = require "rille.radio.sky"
local solution = require "rille.gains.solution"
local units = require "rille.units"

local settings = {}

--- Each list of choices is in the order of the engine's numbers.
settings.schema = options.merge(solution.grid_schema, sky.schema, {
  mode = { "diagonal", "scalar", "full_jones", "tec", "tec_and_phase" },
  correlations = { "all", "parallel", "mean" },
  strategy = { "auto", "sums", "data" },
  method = { "anderson", "plain" },
  phase_only = "boolean",
  amplitude_only = "boolean",
  step = "number",
  tolerance = "number",
  stall = "number|boolean",
  min_iterations = "natural",
  max_iterations = "count",
  min_uv = "number",
  max_uv = "number",
  min_length = "number",
  max_length = "number",
  min_fraction = "number",
  groups = "table",
  smoothness = "table|number|string",
  constraint = "callable",
  propagate = "boolean|string",
  reference = "integer|string|table",
  memory = "bytes",
  quiet = "boolean",
  device = options.device,
})

---@param given any
---@return table
local function smoothness_of(given)
  if not given then return {} end
  local own = options.read(type(given) == "table" and given or { width = given }, {
    width = "number|string",
    reference = "number|string",
    exponent = "number",
    truncate = "boolean",
    directions = "table|array",
    antennas = "table|array",
  })
  options.require(own, "width")
  own.width, own.truncate =
    units.frequency(own.width, "the smoothness's width"), own.truncate ~= false
  own.reference = own.reference and units.frequency(own.reference, "the smoothness's reference")
  own.directions = own.directions and check.array(own.directions, "directions", "cpu")
  own.antennas = own.antennas and check.array(own.antennas, "antennas", "cpu")
  return own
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

--- Fills in the defaults that depend on the problem, and gives the engine's options.
---@param opts table checked against the schema
---@param vis rille.Visibilities
---@param directions integer
---@return table
function settings.for_engine(opts, vis, directions)
  solution.check_slots(opts, directions)
  opts.mode = opts.mode
    or (#vis.products == 1 or opts.correlations == "mean") and "scalar"
    or "diagonal"
  opts.nchan = opts.nchan or opts.mode:find "^tec" and 1 or 0
  opts.method, opts.step = opts.method or "anderson", opts.step or 0.2
  if type(opts.propagate) == "string" then
    options.choice(opts.propagate, "propagate", { "converged" })
  end
  places.antenna_places(vis.antennas, opts.reference or {})
  local stall = opts.stall == nil and opts.method == "plain" or opts.stall
  return options.merge(opts, {
    start = false, -- which is no part of the plan
    antennas = #vis.antennas,
    directions = directions,
    combine_scans = layout.combines(opts, "scans"),
    combine_windows = layout.combines(opts, "windows"),
    exposure = gaps.exposure(vis),
    channel_width = vis.window and gaps.marked_widths(gaps.windows_of(vis)) or vis.channel_width,
    mode = options.number_of(opts.mode, settings.schema.mode),
    hands = options.number_of(opts.correlations, settings.schema.correlations),
    strategy = options.number_of(opts.strategy, settings.schema.strategy),
    anderson = opts.method == "anderson",
    stall = stall == true and 0.1 or stall or 0,
    slots = opts.slots and core.from_table(opts.slots, "int64", "cpu"),
    groups = opts.groups and groups_of(opts.groups, vis.antennas),
    smoothness = smoothness_of(opts.smoothness),
  })
end

return settings
