-- Sky models: sources in patches, the directions that patches form, and their visibilities.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local options = require "rille.options"
local places = require "rille.radio.places"
local public = require "rille.public"
local units = require "rille.units"
local visibilities = require "rille.radio.visibilities"

local sky = {}

---@class rille.radio.Sky: rille.Sky
local Sky = {}
local class

---@param path string
---@return rille.Sky
function sky.read(path)
  local sources, patches = core.read_sky(path)
  return setmetatable({ sources = sources, patches = patches }, class)
end

local source_schema = {
  name = "string",
  patch = "string",
  spectrum = "table",
  polynomial = "boolean",
  absolute = "boolean",
}
local readers = {
  ra = places.longitude,
  dec = places.latitude,
  frequency = units.frequency,
  major = units.angle,
  minor = units.angle,
  orientation = units.angle,
  polarisation_angle = units.angle,
}
for name in ("flux Q U V polarised_fraction rotation_measure"):gmatch "%S+" do
  readers[name] = check.finite
end
for name in pairs(readers) do
  source_schema[name] = "number|string"
end

---@param given any
---@param k integer
---@return rille.Source
local function source_of(given, k)
  local source = options.read(given, source_schema)
  options.require(source, "ra", "dec", "flux")
  for name, read in pairs(readers) do
    source[name] = source[name] and read(source[name], ("%s of source %d"):format(name, k))
  end
  source.spectrum = source.spectrum
    and check.list(source.spectrum, "the spectrum of source " .. k, check.finite)
  if source.spectrum and source.spectrum[1] and not source.frequency then
    check.fail("source %d has a spectrum, which needs its reference frequency", k)
  end
  local function has(name) return (source[name] or 0) ~= 0 end
  if has "rotation_measure" and not has "polarised_fraction" and (has "Q" or has "U") then
    check.fail("source %d has a rotation_measure, so give polarised_fraction, not Q and U", k)
  end
  source.name = source.name or tostring(k)
  source.patch = source.patch or source.name
  source.minor = source.minor or source.major
  return source
end

---@param list table[]
---@return rille.Sky
function sky.new(list)
  if core.kind(list) ~= "table" or not list[1] then
    check.fail_type("the argument", "a list of sources, as in {{ra = 0, dec = 1, flux = 2}}", list)
  end
  local sources, patches, known = {}, {}, {}
  for k, given in ipairs(list) do
    sources[k] = source_of(given, k)
    if not known[sources[k].patch] then patches[#patches + 1] = { name = sources[k].patch } end
    known[sources[k].patch] = true
  end
  return setmetatable({ sources = sources, patches = patches }, class)
end

--- The sources of each patch that has any.
---@param self rille.Sky
---@return table<string, rille.Source[]>
function sky.members(self)
  local members = {}
  for _, source in ipairs(self.sources) do
    local list = members[source.patch] or {}
    members[source.patch], list[#list + 1] = list, source
  end
  return members
end

---@param self rille.Sky
---@param members table<string, rille.Source[]>
---@param given any the option `directions`
---@return string[][] the patches of each direction
local function group_patches(self, members, given)
  local groups, taken = {}, {}
  for _, patch in ipairs(given and {} or self.patches) do
    groups[#groups + 1] = members[patch.name] and { patch.name }
  end
  for k, entry in ipairs(given or {}) do
    groups[k] = type(entry) == "table" and { table.unpack(entry) } or { entry }
    if #groups[k] == 0 then check.fail("direction %d has no patches", k) end
    for _, name in ipairs(groups[k]) do
      if not members[name] then
        local hint = options.suggestion(name, check.sorted_keys(members))
        check.fail("the sky has no patch %s with sources%s", core.describe(name), hint)
      end
      if taken[name] then check.fail("the patch '%s' is in the directions twice", name) end
      taken[name] = true
    end
  end
  if #groups == 0 then check.fail "there is no direction with a source" end
  return groups
end

--- The mean position on the sphere, weighted by flux. A negative flux has a negative weight, as in
--- DP3. Only where the fluxes cancel do their sizes stand in.
---@param sources rille.Source[]
---@return number, number
local function centroid(sources)
  local abs, sin, cos, total, sizes = math.abs, math.sin, math.cos, 0, 0
  for k = 1, #sources do
    local flux = sources[k].flux
    total, sizes = total + flux, sizes + abs(flux)
  end
  local cancel = abs(total) <= 1e-12 * sizes
  local x, y, z = 0, 0, 0
  for k = 1, #sources do
    local source = sources[k]
    local weight = cancel and abs(source.flux) + 1e-30 or source.flux / total
    local across = weight * cos(source.dec)
    x, y = x + across * cos(source.ra), y + across * sin(source.ra)
    z = z + weight * sin(source.dec)
  end
  return math.atan(y, x) % (2 * math.pi), math.atan(z, math.sqrt(x * x + y * y))
end

--- The directions, and the sources of each. A patch's own position is not used, since programs
--- such as PyBDSF write 0, 0 there.
---@param self rille.Sky
---@param given? string|table "merged", or a list of patches or of lists of them
---@return rille.Direction[], rille.Source[][]
function sky.directions(self, given)
  if type(given) == "string" then
    options.choice(given, "directions", { "merged" })
    local ra, dec = centroid(self.sources)
    return { { name = "[sky]", ra = ra, dec = dec } }, { self.sources }
  end
  local members, directions, sources = sky.members(self), {}, {}
  for k, patches in ipairs(group_patches(self, members, given)) do
    sources[k] = {}
    for _, name in ipairs(patches) do
      table.move(members[name], 1, #members[name], #sources[k] + 1, sources[k])
    end
    local name, ra, dec = "[" .. table.concat(patches, ",") .. "]", centroid(sources[k])
    directions[k] = { name = name, patches = patches, ra = ra, dec = dec }
  end
  return directions, sources
end

--- What the engine predicts from.
---@param groups rille.Source[][] the sources of each direction
---@param vis rille.Visibilities
---@param smearing? boolean
---@return table
function sky.prediction(groups, vis, smearing)
  local centre = vis.uvw and vis.centre
    or check.fail "predicting a sky needs visibilities with uvw and a centre"
  places.refuse_moving(centre, "predicting a sky")
  if centre.frame ~= "ICRS" and centre.equinox ~= 2000 then
    check.fail("a sky is in J2000, but the phase centre is of equinox %g", centre.equinox)
  end
  if smearing and not vis.channel_width then
    check.fail "smearing needs visibilities with a channel_width"
  end
  local sources, direction_of = {}, {}
  for direction, group in ipairs(groups) do
    for _, source in ipairs(group) do
      sources[#sources + 1], direction_of[#sources + 1] = source, direction
    end
  end
  return {
    sources = sources,
    direction_of = direction_of,
    directions = #groups,
    ra = centre.ra,
    dec = centre.dec,
    channel_width = smearing and vis.channel_width or nil,
  }
end

---@param vis rille.Visibilities
---@param opts? table
---@return rille.Array
function Sky:predict(vis, opts)
  opts = options.read(opts, described.SkyPredictOptions)
  local _, groups = sky.directions(self, opts.directions)
  local prediction = sky.prediction(groups, visibilities.check(vis), opts.smearing)
  return core.predict_sky(prediction, vis, opts.dtype or vis.data.dtype)
end

class = public.class("sky", Sky, function(self)
  local flux, gaussians, names = 0, 0, {}
  for _, source in ipairs(self.sources) do
    flux, gaussians = flux + source.flux, gaussians + ((source.major or source.minor) and 1 or 0)
  end
  for k = 1, math.min(#self.patches, 9) do
    names[k] = k < 9 and self.patches[k].name or "..."
  end
  return ("sky of %s (%s), %.4g Jy\n  %s: %s"):format(
    units.count_text(#self.sources, "source"),
    units.count_text(gaussians, "Gaussian"),
    flux,
    units.count_text(#self.patches, "patch", "patches"),
    table.concat(names, ", ")
  )
end)

return sky
