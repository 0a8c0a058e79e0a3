-- Textures: grains' orientations and weights, and their files.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local options = require "rille.options"
local poles = require "rille.crystal.poles"
local public = require "rille.public"
local random = require "rille.random"
local response = require "rille.crystal.response"
local rotations = require "rille.crystal.rotations"
local saving = require "rille.files.saving"
local units = require "rille.units"

local op = core.operations
local texture = {}

---@class rille.crystal.Texture
---@field quaternions rille.Array
---@field weights rille.Array
---@field resistance? rille.Array
---@field dropped? integer
---@field block? integer
---@field blocks? integer
local Texture = {
  pole_density = poles.density,
  pole_figure = poles.figure,
  inverse_pole_figure = poles.inverse_figure,
  response = response.response,
}
local class

--- Of arrays that are known to be sound.
---@param quaternions rille.Array
---@param weights rille.Array
---@param resistance? rille.Array
---@return rille.crystal.Texture
function texture.wrap(quaternions, weights, resistance)
  return setmetatable(
    { quaternions = quaternions, weights = weights, resistance = resistance },
    class
  )
end

---@param value any
---@param what string
---@return rille.crystal.Texture
function texture.check(value, what)
  return check.object(value, what, "texture", "a texture, as from rille.crystal.read_texture")
end

--- One value for each grain, from a list or a number.
---@param given any
---@param name string
---@param quaternions rille.Array
---@return rille.Array
local function per_grain(given, name, quaternions)
  local list = check.reals(given, name, quaternions.context)
  if list.ndim > 1 or list.ndim == 1 and #list ~= #quaternions then
    check.fail("there are %d values of '%s' for %d grains", list.size, name, #quaternions)
  end
  list = core.broadcast(list, { #quaternions })
  local wrong = op.logical_not(op.isfinite(list) & op.ge(list, 0)):nonzero()
  if #wrong > 0 then
    check.fail(
      "'%s' must be finite, and 0 or more; grain %d has %g",
      name,
      wrong[1],
      list[wrong[1]]
    )
  end
  return list
end

---@param quaternions rille.Array float64
---@param opts table
---@return rille.crystal.Texture
local function new(quaternions, opts)
  local dtype, weights =
    opts.dtype or "float64", per_grain(opts.weights or 1, "weights", quaternions)
  if weights:max() == 0 then check.fail "all the weights are 0" end
  weights = weights / weights:max()
  local resistance = opts.resistance and per_grain(opts.resistance, "resistance", quaternions)
  return texture.wrap(
    core.copy(rotations.normalise(quaternions), dtype),
    core.copy(weights / weights:sum(), dtype),
    resistance and core.copy(resistance, dtype)
  )
end

---@param given any
---@param name string
---@param width integer
---@param device? rille.Device
---@return rille.Array
local function rows_of(given, name, width, device)
  local array = check.reals(given, name, device)
  if array.ndim > 2 or array.size == 0 or array.shape[array.ndim] ~= width then
    check.fail("'%s' has shape %s, not [grain, %d]", name, check.shape_text(array.shape), width)
  end
  array =
    core.reshape(array, { -1, width })
  local wrong = op.logical_not(op.isfinite(array):all { axis = 2 }):nonzero()
  if #wrong > 0 then check.fail("'%s' is not finite for grain %d", name, wrong[1]) end
  return array
end

---@param opts table
---@return rille.crystal.Texture
function texture.texture(opts)
  opts = options.read(opts, described.CrystalTextureOptions)
  if (opts.euler == nil) == (opts.quaternions == nil) then
    check.fail "give either 'euler' or 'quaternions'"
  end
  if opts.quaternions then
    local quaternions = rows_of(opts.quaternions, "quaternions", 4, opts.device)
    local wrong = op.gt(op.abs(op.sqrt((quaternions ^ 2):sum { axis = 2 }) - 1), 0.02):nonzero()
    if #wrong > 0 then check.fail("the quaternion of grain %d is not of length 1", wrong[1]) end
    return new(quaternions, opts)
  end
  if not opts.unit then check.fail "say whether the angles' 'unit' is 'degrees' or 'radians'" end
  local angles = rows_of(opts.euler, "euler", 3, opts.device)
  angles = opts.unit == "degrees" and op.radians(angles) or angles
  local wrong = op.gt(op.abs(angles), 4 * math.pi + 1e-3):any({ axis = 2 }):nonzero()
  if #wrong > 0 then
    check.fail("grain %d has an angle of more than two turns; check the unit", wrong[1])
  end
  return new(rotations.from_bunge(rotations.parts(angles)), opts)
end

---@param count integer
---@param opts? table
---@return rille.crystal.Texture
function texture.random_texture(count, opts)
  opts = options.read(opts, described.CrystalRandomOptions)
  count = check.integer(count, "the number of grains", 1)
  local points
  if opts.even and not opts.seed then
    points = core.from_table({ 0.5, 0.5, 0.5 }, "float64", opts.device)
  else
    local shape = opts.even and 3 or { count, 3 }
    points = random.uniform(shape, { seed = opts.seed, device = opts.device })
  end
  return texture.wrap(core.spread_grains(points, count, opts.dtype or "float64"))
end

local by_ending = { tex = "vpsc", wts = "vpsc", out = "vpsc", ang = "ang", ctf = "ctf" }
local formats_of_option = {
  unit = "vpsc ang ctf euler",
  block = "vpsc",
  phase = "ang ctf euler quaternions",
  min_confidence = "ang",
  partial = "ang ctf",
}

---@param path any
---@return string
local function format_of_name(path)
  check.string(path, "the path")
  return by_ending[path:lower():gsub("%.gz$", ""):match "%.(%w+)$"]
    or path:upper():find "TEX_PH[^/]*$" and "vpsc"
    or "euler"
end

---@param path any
---@param opts table
---@return string
local function format_of(path, opts)
  local format = format_of_name(path)
  format = opts.format or format
  for name, own in pairs(formats_of_option) do
    if opts[name] and not own:find(format) then
      check.fail("%s: option '%s' has no meaning in the format '%s'", path, name, format)
    end
  end
  return format
end

---@param path string
---@param opts? table
---@return rille.crystal.Texture
function texture.read_texture(path, opts)
  opts = options.read(opts, options.merge(described.CrystalReadOptions, { block = "count" }))
  local format = format_of(path, opts)
  check.finite(opts.min_confidence or 0, "min_confidence")
  opts.in_degrees, opts.in_radians = opts.unit == "degrees", opts.unit == "radians"
  local rows, blocks, dropped, surplus, has_resistance = core.read_texture(path, format, opts)
  if surplus > 0 then
    local message = "%s has %s beyond the count of its grains; as in VPSC, those are not read"
    warn(message:format(path, units.count_text(surplus, "row")))
  end
  rows = core.to(rows, opts.device)
  opts.weights = rows[{ {}, has_resistance and -2 or -1 }]
  opts.resistance = has_resistance and rows[{ {}, -1 }] or nil
  local quaternions = format == "quaternions" and rows[{ {}, { 1, 4 } }]
    or rotations.from_bunge(rotations.parts(rows[{ {}, { 1, 3 } }]))
  local self = check.about(path, new, quaternions, opts)
  self.dropped = dropped
  if format == "vpsc" then
    self.block, self.blocks = opts.block or blocks, blocks
  end
  return self
end

---@param opts table
---@return rille.Array
function Texture:euler(opts)
  opts = options.read(opts, described.TextureEulerOptions)
  options.require(opts, "unit")
  local angles = rotations.to_bunge(self.quaternions)
  return opts.unit == "degrees" and op.degrees(angles) or angles
end

---@return rille.Array
function Texture:matrices() return rotations.matrices(self.quaternions) end

--- What an old file holds beyond the one block that a save writes.
---@param path string
---@return string?
local function further_blocks(path)
  local is_whole, _, blocks, _, surplus =
    pcall(core.read_texture, path, "vpsc", { in_degrees = true })
  if is_whole and blocks > 1 then return ("%d blocks"):format(blocks) end
  if is_whole then return surplus > 0 and "rows beyond the count of its grains" or nil end
  local has_first = pcall(core.read_texture, path, "vpsc", { in_degrees = true, block = 1 })
  return has_first and "further blocks" or nil
end

---@param path string
---@param opts? table
function Texture:save(path, opts)
  local overwrite = options.read(opts, described.OverwriteOptions).overwrite
  if format_of_name(path) ~= "vpsc" then
    check.fail("%s: textures are saved in VPSC's format; end the name in .tex", path)
  end
  local own = self:to "cpu"
  local angles = rotations.to_bunge(core.copy(own.quaternions, "float64"))
  local columns = { angles, core.reshape(own.weights, { -1, 1 }) }
  columns[3] = own.resistance and core.reshape(own.resistance, { -1, 1 })
  local rows = core.concatenate(columns, 2)
  local function write() core.write_texture(path, rows) end
  saving.replace(path, "vpsc", overwrite, write, function() return further_blocks(path) end)
end

---@param device rille.Device
---@return rille.crystal.Texture
function Texture:to(device)
  local resistance = self.resistance and self.resistance:to(device)
  return texture.wrap(self.quaternions:to(device), self.weights:to(device), resistance)
end

---@param axis rille.ArrayLike
---@param angle rille.Angle
---@return rille.crystal.Texture
function Texture:rotate(axis, angle)
  local half, own = units.angle(angle, "the angle") / 2, self.quaternions
  if tonumber(angle) and math.abs(half) > math.pi + 1e-3 then
    check.fail("%g radians is more than a turn; write degrees as '%gdeg'", 2 * half, 2 * half)
  end
  local x, y, z = table.unpack(rotations.direction(axis, "the axis", "cpu"):totable())
  local sine = math.sin(half)
  local turn =
    core.from_table({ math.cos(half), sine * x, sine * y, sine * z }, own.dtype, own.context)
  return texture.wrap(rotations.compose(turn, own), self.weights, self.resistance)
end

---@param other rille.crystal.Texture
---@return rille.Array
function Texture:disorientation(other)
  local own, others = self.quaternions, texture.check(other, "the argument").quaternions
  if #others ~= #own and #others ~= 1 then
    check.fail("the textures have %d and %d grains", #own, #others)
  end
  return rotations.least_angle(rotations.compose(rotations.inverse(own), others))
end

--- Bunge angles in degrees.
local components = {
  cube = { 0, 0, 0 },
  goss = { 0, 45, 0 },
  brass = { 35, 45, 0 },
  copper = { 90, 35, 45 },
  S = { 59, 37, 63 },
}

---@param opts? table
---@return table<string, number>
function Texture:fractions(opts)
  opts = options.read(opts, described.TextureFractionsOptions)
  local within = check.positive(units.angle(opts.within or "15deg", "within"), "within")
  if within > math.rad(62.8) then -- the greatest disorientation of two cubes
    check.fail(
      "'within' is %g radians, which takes in every grain; write degrees as '15deg'",
      within
    )
  end
  local back, context = rotations.inverse(self.quaternions), self.quaternions.context
  local fractions = {}
  for name, angles in pairs(opts.components or components) do
    local ideal = texture.texture { euler = angles, unit = "degrees", device = context }
    local is_near = core.full(#back, "bool", context, false)
    -- A rolled sheet looks the same after half a turn about any of its axes.
    for _, variant in ipairs { { 1, 0, 0, 0 }, { 0, 1, 0, 0 }, { 0, 0, 1, 0 }, { 0, 0, 0, 1 } } do
      local turned =
        rotations.compose(core.from_table(variant, "float64", context), ideal.quaternions[1])
      is_near = is_near | op.le(rotations.least_angle(rotations.compose(back, turned)), within)
    end
    fractions[name] = (self.weights * is_near):sum()
  end
  return fractions
end

---@param self rille.crystal.Texture
---@return string
local function summary(self)
  local own, notes = self.quaternions, {}
  if (self.blocks or 1) > 1 then notes[1] = ("block %d of %d"):format(self.block, self.blocks) end
  if (self.dropped or 0) > 0 then
    notes[1] = units.count_text(self.dropped, "point") .. " left out"
  end
  if self.resistance then
    notes[#notes + 1] = ("mean slip resistance %.4g"):format((self.weights * self.resistance):sum())
  end
  local head = ("texture of %s, %s on %s"):format(
    units.count_text(#own, "grain"),
    own.dtype,
    own.device
  )
  return table.concat({ head, table.unpack(notes) }, "; ")
end

class = public.class("texture", Texture, summary)

function class.__len(self) return #self.quaternions end

return texture
