-- Saving visibilities as UVFITS: what the engine's writer needs, and what an old file would lose.
local check = require "rille.check"
local core = require "rille.core"
local gaps = require "rille.radio.gaps"
local options = require "rille.options"
local places = require "rille.radio.places"
local saving = require "rille.files.saving"
local stations = require "rille.radio.stations"
local steps = require "rille.radio.steps"

local most_number = 2047

--- Antennas keep their own numbers if all of those can be written.
---@param vis rille.Visibilities
---@return rille.Antenna[], number[] the antennas and their origin
local function numbered_antennas(vis)
  local origin, offsets = stations.offsets(vis)
  local taken, keeps_numbers, antennas = {}, true, {}
  for _, antenna in ipairs(vis.antennas) do
    local number = antenna.number or 0
    keeps_numbers = keeps_numbers and number >= 1 and number <= most_number and not taken[number]
    taken[number] = true
  end
  for k, antenna in ipairs(vis.antennas) do
    antennas[k] = options.merge(antenna, {
      number = keeps_numbers and antenna.number or k,
      position = antenna.position and offsets[k],
    })
  end
  return antennas, origin
end

--- Whether the labels tell of scans or windows that the gaps alone do not show.
---@param vis rille.Visibilities
---@return boolean
local function needs_labels(vis)
  local bare = options.merge(vis, { scan = false, window = false })
  if vis.window and #gaps.windows_of(vis) > #gaps.windows_of(bare) then return true end
  if not vis.scan then return false end
  local _, times = steps.distinct_times(vis.time)
  local step_of = steps.join(vis, times)
  return #gaps.scans_of(vis, times, step_of) > #gaps.scans_of(bare, times, step_of)
end

---@param vis rille.Visibilities
---@param path string
---@param opts table
return function(vis, path, opts)
  for _, name in ipairs { "window", "flags", "weights" } do
    if opts[name] then check.fail("option '%s' is for Measurement Sets", name) end
  end
  places.refuse_moving(vis.centre, "UVFITS")
  local fields = options.merge(vis, vis.centre or {})
  fields.antenna1, fields.antenna2 = vis.antenna1 - 1, vis.antenna2 - 1
  fields.antennas, fields.origin = numbered_antennas(vis)
  saving.replace(
    path,
    "uvfits",
    opts.overwrite,
    function() core.write_uvfits(path, fields) end,
    function() return core.uvfits_surplus(path) end
  )
  if needs_labels(vis) then
    local text = "%s does not show where each scan and spectral window ends; average less, or "
      .. "give solint and nchan when you solve from it"
    warn(text:format(path))
  end
end
