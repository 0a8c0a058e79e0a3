-- Reading a Measurement Set. Data and uvw are taken exactly as they are stored.
local Set = require "rille.radio.set"
local check = require "rille.check"
local core = require "rille.core"
local join_windows = require "rille.radio.set_windows"
local read_antennas = require "rille.radio.set_antennas"
local read_centre = require "rille.radio.set_centre"
local runs = require "rille.runs"
local weights = require "rille.radio.set_weights"

local op = core.operations

--- casacore's names for the frames of frequencies, and those of FITS.
local spectral_frames = {
  TOPO = "TOPOCENT",
  GEO = "GEOCENTR",
  BARY = "BARYCENT",
  LSRK = "LSRK",
  LSRD = "LSRD",
  GALACTO = "GALACTOC",
  LGROUP = "LOCALGRP",
  CMB = "CMBDIPOL",
  REST = "SOURCE",
}

--- Gives its number from 0, and its name.
---@param set rille.radio.Set
---@param of_rows rille.Array
---@param wanted? integer|string
---@return integer, string?
local function choose_field(set, of_rows, wanted)
  local names, present, listed, found =
    set:texts { part = "FIELD", name = "NAME" }, runs.distinct(of_rows):totable(), {}, {}
  for k, number in ipairs(present) do
    local name = names[number + 1] or ""
    listed[k] = k <= 12 and ("%d '%s'"):format(number + 1, name) or k == 13 and "..." or nil
    if not wanted or wanted == number + 1 or tostring(wanted):lower() == name:lower() then
      found[#found + 1] = number
    end
  end
  if #found == 1 then return found[1], names[found[1] + 1] end
  local trouble = #found == 0 and ("it has no field %s"):format(core.describe(wanted))
    or ("it has %d fields"):format(#found)
  return check.fail("%s; choose one with 'field' (%s)", trouble, table.concat(listed, ", "))
end

---@param windows rille.radio.Window[]
---@param wanted? integer|integer[]
---@return rille.radio.Window[]
local function choose_windows(windows, wanted)
  local numbers, chosen = {}, {}
  for k, window in ipairs(windows) do
    numbers[k] = window.number
  end
  for _, number in ipairs(type(wanted) == "table" and wanted or { wanted }) do
    local count = #chosen
    for _, window in ipairs(windows) do
      chosen[#chosen + 1] = window.number == number and window or nil
    end
    if #chosen == count then
      check.fail("it has no window %s, only %s", core.describe(number), table.concat(numbers, ", "))
    end
  end
  return chosen[1] and chosen or windows
end

--- The first of those that are wanted which the set has filled. By default it is DATA.
---@param set rille.radio.Set
---@param wanted? string|string[]
---@param rows rille.Array
---@return string
local function choose_column(set, wanted, rows)
  if not wanted and set:dtype("CORRECTED_DATA", rows) then
    local text = "%s has CORRECTED_DATA, but DATA is read; choose with the option 'column'"
    warn(text:format(set.path))
  end
  local names = type(wanted) == "table" and wanted or { wanted or "DATA" } ---@type any[]
  for _, name in ipairs(names) do
    if set:dtype(check.string(name, "a column"), rows) then return name end
  end
  return check.fail("it has no column %s, or that is empty", table.concat(names, " or "))
end

--- Each feed of a receiver with several looks at another part of the sky.
---@param set rille.radio.Set
---@param rows rille.Array
local function refuse_several_feeds(set, rows)
  local feeds = set:optional { name = "FEED1", rows = rows }
  if not feeds or feeds:min() == feeds:max() then return end
  local antennas = set:column { name = "ANTENNA1", rows = rows }
  if #runs.distinct(antennas * 2.0 ^ 32 + feeds) > #runs.distinct(antennas) then
    check.fail "its antennas have several feeds, which cannot be mixed; split it by FEED1"
  end
end

--- Some channels of one window, in the fields of visibilities.
---@param set rille.radio.Set
---@param name string
---@param window rille.radio.Window
---@param first integer from 1
---@param last integer
---@return table
local function read_window(set, name, window, first, last)
  local rows, range = window.rows, { { first, last } }
  local cells =
    { name = name, rows = rows, first_channel = first - 1, channel_count = last - first + 1 }
  if name ~= "FLOAT_DATA" and not (set:dtype(name, rows) or "complex"):find "complex" then
    check.fail("its column %s does not hold visibilities", name)
  end
  refuse_several_feeds(set, rows)
  local fields = set:labels(rows) --[[@as table]]
  fields.data = set:column(cells)
  fields.weight = weights.read(set, cells, fields.data.shape)
  fields.flag = set:column(Set.beside(cells, "FLAG"))
    | (set:row_flags(rows) | window.is_flagged)
  fields.exposure = set:optional { name = "EXPOSURE", rows = rows, unit = "s" }
    or core.full(#rows, "float64", "cpu", 0)
  fields.frequency, fields.channel_width = window.frequency[range], window.width[range]
  fields.number, fields.products = window.number, window.products
  local frame = set:ask("frame", Set.at("SPECTRAL_WINDOW", "CHAN_FREQ", window.number - 1))
  fields.spectral_frame = spectral_frames[frame]
  return fields
end

--- The range counts through all the windows in turn.
---@param set rille.radio.Set
---@param name string
---@param windows rille.radio.Window[]
---@param channels integer[]
---@return table
local function read_channels(set, name, windows, channels)
  local total, ends, parts, before = 0, {}, {}, 0
  for _, window in ipairs(windows) do
    total = total + #window.frequency
  end
  for k, usual in ipairs { 1, -1 } do
    ends[k] = check.integer(channels[k] or usual, "a channel")
    ends[k] = ends[k] < 0 and ends[k] + total + 1 or ends[k]
  end
  if ends[1] < 1 or ends[2] > total or ends[1] > ends[2] then
    check.fail("it has channels 1 to %d, and not %d to %d", total, ends[1], ends[2])
  end
  for _, window in ipairs(windows) do
    local first, last = math.max(1, ends[1] - before), math.min(#window.frequency, ends[2] - before)
    parts[#parts + 1] = first <= last and read_window(set, name, window, first, last) or nil
    before = before + #window.frequency
  end
  return join_windows(parts)
end

--- Adds the flags that the tables of fields and antennas put on all their rows.
---@param set rille.radio.Set
---@param field integer
---@param fields table
local function add_table_flags(set, field, fields)
  if set:optional_cell("FIELD", "FLAG_ROW", field) then fields.flag = fields.flag | true end
  local is_dead = set:optional { part = "ANTENNA", name = "FLAG_ROW" }
  if is_dead and is_dead:any() then
    local rows = is_dead[fields.antenna1 + 1] | is_dead[fields.antenna2 + 1]
    fields.flag = fields.flag | core.reshape(rows, { -1, 1, 1 })
  end
end

--- That of the first line which SOURCE lists for the field in this window.
---@param set rille.radio.Set
---@param field integer
---@param window rille.radio.Window
---@return number?
local function rest_frequency(set, field, window)
  local sources = set:optional { part = "SOURCE", name = "SOURCE_ID" }
  if not sources then return nil end
  local of_rows = set:column { part = "SOURCE", name = "SPECTRAL_WINDOW_ID" }
  local is_own = op.eq(sources, set:cell("FIELD", "SOURCE_ID", field))
    & (op.eq(of_rows, window.number - 1) | op.lt(of_rows, 0))
  local lines = is_own:any()
    and set:optional_cell("SOURCE", "REST_FREQUENCY", is_own:argmax() - 1, "Hz")
  return lines and lines.size > 0 and lines[1] > 0 and lines[1] or nil
end

--- The fields of the visibilities, with antennas counted from 0.
---@param path string
---@param channels integer[]
---@param opts table
---@return table
return function(path, channels, opts)
  local set <close> = Set.open(path, false)
  set:lock()
  local of_rows = set:optional { name = "FIELD_ID" }
    or check.fail "it has no rows, or is no Measurement Set"
  local field, object = choose_field(set, of_rows, opts.field)
  local windows = choose_windows(set:windows(op.eq(of_rows, field)), opts.window)
  local column = choose_column(set, opts.column, windows[1].rows)
  local fields = read_channels(set, column, windows, channels)
  add_table_flags(set, field, fields)
  fields.column, fields.field, fields.object = column, field + 1, object
  fields.centre = read_centre(set, field, fields.time)
  fields.antennas, fields.origin = read_antennas(set)
  fields.telescope = set:texts({ part = "OBSERVATION", name = "TELESCOPE_NAME" })[1]
  fields.unit = set:unit(column)
  fields.rest_frequency = #windows == 1 and rest_frequency(set, field, windows[1]) or nil
  fields.time_offset, fields.device = set:time_offset(), opts.device or core.use()
  return fields
end
