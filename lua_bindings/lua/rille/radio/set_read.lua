-- Reading a Measurement Set. Data and uvw are taken exactly as they are stored.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local runs = require "rille.runs"
local set = require "rille.radio.set"
local stations = require "rille.radio.stations"

local op = core.operations

local frames = { J2000 = "FK5", ICRS = "ICRS", B1950 = "FK4" }
local row_columns = { time = "TIME", antenna1 = "ANTENNA1", antenna2 = "ANTENNA2", uvw = "UVW" }

--- Gives its number from 0, and its name.
---@param path string
---@param of_rows rille.Array
---@param wanted? integer|string
---@return integer, string?
local function choose_field(path, of_rows, wanted)
  local names, present, listed, found =
    set.texts(path, "FIELD", "NAME"), runs.distinct(of_rows):totable(), {}, {}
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

--- Some channels of one window, in the fields of visibilities.
---@param path string
---@param name string
---@param window rille.radio.Window
---@param first integer from 1
---@param last integer
---@return table
local function read_window(path, name, window, first, last)
  local fields, range = { products = window.products }, { { first, last } }
  local cells = { rows = window.rows, first_channel = first - 1, channel_count = last - first + 1 }
  local function column(own_name) return options.merge(cells, { name = own_name }) end
  local function by_row(own_name)
    return set.column(path, { name = own_name, rows = window.rows })
  end
  fields.data = set.column(path, column(name))
  if not fields.data.dtype:find "complex" and name ~= "FLOAT_DATA" or fields.data.ndim ~= 3 then
    check.fail("its column %s does not hold visibilities", name)
  end
  fields.weight = core.read_column(path, column "WEIGHT_SPECTRUM")
    or core.copy(
      core.broadcast(core.reshape(by_row "WEIGHT", { #window.rows, 1, -1 }), fields.data.shape)
    )
  fields.flag = set.column(path, column "FLAG") | core.reshape(by_row "FLAG_ROW", { -1, 1, 1 })
  fields.frequency, fields.channel_width = window.frequency[range], window.width[range]
  for field, own_name in pairs(row_columns) do
    fields[field] = by_row(own_name)
  end
  return fields
end

--- Windows with the same rows become further channels.
---@param parts table[]
---@param windows rille.radio.Window[]
---@return table
local function join(parts, windows)
  local fields, numbers = parts[1], {}
  for k, window in ipairs(windows) do
    numbers[k] = window.number
  end
  for _, part in ipairs { table.unpack(parts, 2) } do
    local is_alike = #part.time == #fields.time
      and table.concat(part.products) == table.concat(fields.products)
    for field in pairs(row_columns) do
      is_alike = is_alike and not op.gt(op.abs(part[field] - fields[field]), 1e-6):any()
    end
    if not is_alike then
      local text =
        "its spectral windows (%s) differ in their rows or products; choose one with 'window'"
      check.fail(text, table.concat(numbers, ", "))
    end
  end
  for field, axis in
    pairs(parts[2] and { data = 2, weight = 2, flag = 2, frequency = 1, channel_width = 1 } or {})
  do
    local pieces = {}
    for k, part in ipairs(parts) do
      pieces[k] = part[field]
    end
    fields[field] = core.concatenate(pieces, axis)
  end
  return fields
end

--- The range counts through all the windows in turn.
---@param path string
---@param name string
---@param windows rille.radio.Window[]
---@param channels integer[]
---@return table
local function read_channels(path, name, windows, channels)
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
    parts[#parts + 1] = first <= last and read_window(path, name, window, first, last) or nil
    before = before + #window.frequency
  end
  return join(parts, windows)
end

--- Also flags the rows of antennas that are flagged.
---@param path string
---@param fields table
local function add_antennas(path, fields)
  local origin, offsets =
    stations.from_earth(set.column(path, { part = "ANTENNA", name = "POSITION" }):totable())
  fields.origin, fields.antennas = origin, {}
  for k, name in ipairs(set.texts(path, "ANTENNA", "NAME")) do
    fields.antennas[k] = { name = name ~= "" and name or nil, number = k, position = offsets[k] }
  end
  local is_dead = core.read_column(path, { part = "ANTENNA", name = "FLAG_ROW" })
  if is_dead and is_dead:any() then
    local rows = is_dead[fields.antenna1 + 1] | is_dead[fields.antenna2 + 1]
    fields.flag = fields.flag | core.reshape(rows, { -1, 1, 1 })
  end
end

--- The fields of the visibilities, with antennas counted from 0.
---@param path string
---@param channels integer[]
---@param opts table
---@return table
return function(path, channels, opts)
  local of_rows = core.read_column(path, { name = "FIELD_ID" })
    or check.fail "it has no rows, or is no Measurement Set"
  local field, object = choose_field(path, of_rows, opts.field)
  local windows = choose_windows(set.windows(path, op.eq(of_rows, field)), opts.window)
  local fields = read_channels(path, (opts.column or "DATA"), windows, channels)
  local own_row = core.from_table({ field }, "int64", "cpu")
  local ra, dec, frame =
    core.read_direction(path, { part = "FIELD", name = "PHASE_DIR", rows = own_row })
  if not frames[frame] then
    warn(
      ("%s has its phase centre in the frame %s, so images will have no RA and Dec"):format(
        path,
        frame
      )
    )
  end
  fields.centre = { ra = frames[frame] and ra or 0 / 0, dec = dec, frame = frames[frame] }
  fields.object, fields.telescope = object, set.texts(path, "OBSERVATION", "TELESCOPE_NAME")[1]
  fields.device = opts.device or core.use()
  add_antennas(path, fields)
  return fields
end
