-- A set of visibilities: arrays on one device, and what is known about them.
local average = require "rille.radio.average"
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local options = require "rille.options"
local places = require "rille.radio.places"
local public = require "rille.public"
local selection = require "rille.radio.selection"
local units = require "rille.units"

local op = core.operations
local visibilities = {}

---@class rille.radio.Visibilities: rille.Visibilities
local Visibilities = {}
local class

local optional = "array|table|number|boolean"
local schema = {
  data = "array|table",
  weight = optional,
  flag = optional,
  uvw = "array|table|boolean",
  time = "array|table|number|string",
  exposure = optional,
  scan = optional,
  time_offset = "number|boolean",
  antenna1 = "array|table",
  antenna2 = "array|table",
  frequency = "array|table|number|string",
  channel_width = optional,
  window = optional,
  spectral_frame = {
    "TOPOCENT",
    "GEOCENTR",
    "BARYCENT",
    "HELIOCEN",
    "LSRK",
    "LSRD",
    "GALACTOC",
    "LOCALGRP",
    "CMBDIPOL",
    "SOURCE",
  },
  rest_frequency = "positive|boolean",
  products = "table|string",
  antennas = "array|table|string|integer",
  centre = "table|boolean",
  site = "table|boolean",
  origin = "table|boolean",
  object = "string",
  telescope = "string",
  unit = "string|boolean",
  column = "string|boolean",
  field = "count|boolean",
  unapplied = "string",
  averaged = "boolean",
  base = "base",
  device = options.device,
}

visibilities.sees_intensity = { I = 1, XX = 1, YY = 1, RR = 1, LL = 1 }

--- Makes a field an array of a type, on the device if one is named. One value stands for all of
--- `shape`, and `spread` lets any array broadcast to it.
---@param fields table
---@param name string
---@param dtype string
---@param shape? integer[]
---@param spread? boolean
local function conform(fields, name, dtype, shape, spread)
  if not fields[name] then return end
  local a = check.array(fields[name], name, fields.device or fields.data.context)
  if fields.device then a = core.to(a, fields.device) end
  local repeats = shape
    and (a.ndim == 0 or spread and a.ndim == #shape and a.size < fields.data.size)
  if repeats then
    a = core.broadcast(a, shape --[[@as integer[] ]])
  end
  fields[name] = (repeats or a.dtype ~= dtype) and core.copy(a, dtype) or a
end

--- As `conform`, for a field that has a value for each row or for each channel.
---@param fields table
---@param name string
---@param dtype string
---@param count integer
---@param what string
local function conform_each(fields, name, dtype, count, what)
  conform(fields, name, dtype, { count })
  if fields[name] and (fields[name].ndim ~= 1 or #fields[name] ~= count) then
    check.fail("%s needs one value for each of the %d %s", name, count, what)
  end
end

---@param fields table
local function conform_arrays(fields)
  fields.data = check.array(fields.data, "data", fields.device)
  if type(fields.time) == "string" then fields.time = units.time(fields.time, "time") end
  if type(fields.frequency) == "string" then
    fields.frequency = units.frequency(fields.frequency, "frequency")
  end
  local shape, dtype = fields.data.shape, core.promote(fields.data.dtype, "complex64")
  if #shape ~= 3 then
    check.fail("data has shape %s, but must be [row, channel, product]", check.shape_text(shape))
  end
  conform(fields, "data", dtype)
  conform(fields, "weight", dtype == "complex64" and "float32" or "float64", shape, true)
  conform(fields, "flag", "bool", shape, true)
  conform(fields, "uvw", "float64")
  conform(fields, "time", "float64", { shape[1] })
  conform_each(fields, "exposure", "float64", shape[1], "rows")
  conform_each(fields, "scan", "int32", shape[1], "rows")
  conform(fields, "frequency", "float64", { 1 })
  conform_each(fields, "channel_width", "float64", shape[2], "channels")
  conform_each(fields, "window", "int32", shape[2], "channels")
  if not (op.gt(fields.frequency, 0) & op.isfinite(fields.frequency)):all() then
    check.fail "every frequency must be a positive number of hertz"
  end
end

--- Makes the antenna numbers count from 1, and gives the highest.
---@param fields table
---@param name string
---@return number
local function conform_antenna_numbers(fields, name)
  local base = fields.base or 1
  local numbers = check.positions(fields[name], name, fields.device or fields.data.context)
  if numbers.size > 0 and (numbers:min() < base or op.ne(numbers, op.floor(numbers)):any()) then
    check.fail(
      "%s must hold whole numbers from %d up%s",
      name,
      base,
      base == 1 and "; pass base = 0 if they count from 0" or ""
    )
  end
  fields[name] = base == 0 and numbers + 1.0 or numbers
  conform(fields, name, "int32")
  return numbers.size > 0 and numbers:max() + 1 - base or 0
end

---@param fields table
local function conform_antennas(fields)
  local highest = math.max(
    conform_antenna_numbers(fields, "antenna1"),
    conform_antenna_numbers(fields, "antenna2")
  )
  fields.antennas = places.antennas(fields.antennas or highest)
  if highest > #fields.antennas then
    check.fail("a row has antenna %.0f, but there are only %d antennas", highest, #fields.antennas)
  end
end

--- Visibilities from arrays, which are shared and not copied where their type fits.
---@param given table the fields of rille.Visibilities, and `base` and `device`
---@return rille.Visibilities
function visibilities.new(given)
  local fields = options.read(given, schema)
  options.require(fields, "data", "time", "antenna1", "antenna2", "frequency", "products")
  for name, value in pairs(fields) do
    if value == false or value == "" then fields[name] = nil end
    if value == true and schema[name] ~= optional and name ~= "averaged" then
      check.fail("%s must be a value, or false for none", name)
    end
  end
  conform_arrays(fields)
  conform_antennas(fields)
  local products = {}
  local listed = type(fields.products) == "table" and fields.products or { fields.products }
  for k, name in ipairs(listed) do
    products[k] = type(name) == "string" and name:upper() or name
  end
  fields.products, fields.base, fields.device = products, nil, nil
  fields.centre = fields.centre and places.centre(fields.centre)
  fields.site = fields.site and places.site(fields.site)
  for axis = 1, fields.origin and 3 or 0 do
    check.finite(fields.origin[axis], "each of the origin's three coordinates")
  end
  core.check_visibilities(fields)
  return setmetatable(fields, class)
end

--- The recipe (see sharing.lua) of an object that the engine plans for the rows and channels of
--- `vis`.
---@param maker string
---@param vis rille.Visibilities
---@param opts table
---@param device? rille.Device
---@return table
function visibilities.recipe(maker, vis, opts, device)
  local labels, data = {}, vis.data
  for _, name in ipairs { "products", "time", "antenna1", "antenna2", "frequency", "uvw" } do
    labels[name] = vis[name]
  end
  local context = device and check.context(device) or data.context
  return {
    maker = maker,
    labels = labels,
    shape = data.shape,
    dtype = data.dtype,
    opts = opts,
    context = context,
  }
end

---@param value any
---@return rille.Visibilities
function visibilities.check(value)
  return check.object(value, "the first argument", "visibilities", "visibilities from rille.radio")
end

--- A new set with some fields replaced; `false` removes an optional one.
---@param changes table
---@return rille.Visibilities
function Visibilities:with(changes)
  local fields = options.read(changes, schema)
  if fields.base and not (fields.antenna1 and fields.antenna2) then
    check.fail "base applies to antenna1 and antenna2, which must then both be given"
  end
  -- Other times are other rows, whose lengths and scans are not known.
  if fields.time and fields.exposure == nil then fields.exposure = false end
  if fields.time and fields.scan == nil then fields.scan = false end
  if fields.frequency and fields.window == nil then fields.window = false end
  for name in pairs(schema) do
    if fields[name] == nil and name ~= "base" and name ~= "device" then
      fields[name] = self[name]
    end
  end
  return visibilities.new(fields)
end

--- The set on another device.
---@param device rille.Device
---@return rille.Visibilities
function Visibilities:to(device)
  return self:with {
    device = device or check.fail_type("the device", "a context or a name", device),
  }
end

--- A set of one product, which may be a Stokes parameter formed from two that are stored.
---@param product? string by default "I"
---@return rille.Visibilities
function Visibilities:stokes(product)
  local opts = { product = product or "I", autocorrelations = true }
  local without_uvw = options.merge(self) -- a sample keeps its value whatever its baseline is
  without_uvw.uvw = nil
  local values, weights = core.samples(without_uvw, opts)
  local shape = { #values, values.shape[2], 1 }
  return self:with {
    data = core.reshape(core.copy(values, self.data.dtype), shape),
    weight = core.reshape(weights, shape),
    flag = core.reshape(op.eq(weights, 0), shape),
    products = opts.product,
  }
end

--- Writes UVFITS, or a column of a Measurement Set that is there.
---@param path string
---@param opts? table
function Visibilities:save(path, opts)
  opts = options.read(opts, described.VisibilitiesSaveOptions)
  if core.is_folder(path) or opts.column or path:lower():find "%.ms/?$" then
    return check.about(path, require "rille.radio.set_write", self, path, opts)
  end
  require "rille.radio.uvfits_write"(self, path, opts)
end

Visibilities.select = selection.select
Visibilities.add_flags = selection.add_flags
Visibilities.average = average

---@param self rille.Visibilities
---@return string
local function summary(self)
  local rows, channels = table.unpack(self.data.shape)
  local lines = {
    ("visibilities%s%s on %s"):format(
      self.object and " of " .. self.object or "",
      self.telescope and " from " .. self.telescope or "",
      self.data.device
    ),
    ("%d rows of %d antennas; %s%s"):format(
      rows,
      #self.antennas,
      table.concat(self.products, " "),
      self.column and "; read from the column " .. self.column or ""
    ),
  }
  if self.data.size > 0 then
    local low, high =
      units.frequency_text(self.frequency:min()), units.frequency_text(self.frequency:max())
    local first, last = units.time_text(self.time:min()), units.time_text(self.time:max())
    lines[3] = channels == 1 and "1 channel at " .. low
      or ("%d channels from %s to %s"):format(channels, low, high)
    if (self.spectral_frame or "TOPOCENT") ~= "TOPOCENT" then
      lines[3] = ("%s in the frame %s"):format(lines[3], self.spectral_frame)
    end
    lines[4] = first == last and first or first .. " to " .. last
    lines[5] = self.flag and ("%.1f %% flagged"):format(100 * self.flag:mean())
  end
  return table.concat(lines, "\n  ")
end

class = public.class("visibilities", Visibilities, summary)

return visibilities
