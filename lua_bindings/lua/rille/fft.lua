-- Fourier transforms, as NumPy defines them.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local shaping = require "rille.shaping"

local fft = {}

local norms = { "backward", "ortho", "forward" }

--- By default the last `count` axes are transformed, or all if that is nil.
---@param kind string
---@param count? integer
---@return fun(a: rille.ArrayLike, opts?: rille.TransformOptions): rille.Array
local function over_axes(kind, count)
  return function(a, opts)
    a, opts =
      check.array(a), options.read(opts, { axes = "integer|table", shape = "table", norm = norms })
    local trailing, lengths = {}, {}
    for k = 1, opts.shape and #opts.shape or count or a.ndim do
      table.insert(trailing, 1, -k)
      lengths[k] = opts.shape and check.integer(opts.shape[k], "a length", 1)
    end
    local axes = check.axes(opts.axes or trailing, a.ndim)
    if opts.shape and #lengths ~= #axes then
      check.fail("shape has %d lengths for %d axes", #lengths, #axes)
    end
    return core.fft(a, kind, axes, lengths, opts.norm or "backward")
  end
end

for _, kind in ipairs { "fft", "ifft", "rfft", "irfft" } do
  local transform = over_axes(kind)
  fft[kind .. "n"], fft[kind .. "2"] = transform, over_axes(kind, 2)
  fft[kind] = function(a, opts)
    opts = options.read(opts, { axis = "integer", n = "count", norm = norms })
    return transform(a, { axes = opts.axis or -1, shape = opts.n and { opts.n }, norm = opts.norm })
  end
end

---@param direction integer
---@return fun(a: rille.ArrayLike, opts?: {axes?: integer|integer[]}): rille.Array
local function shifting(direction)
  return function(a, opts)
    a = check.array(a)
    opts = options.read(opts, { axes = "integer|table" })
    for _, axis in ipairs(check.axes(opts.axes, a.ndim)) do
      a = shaping.roll(a, direction * (a.shape[axis] // 2), { axis = axis })
    end
    return a
  end
end

fft.fftshift = shifting(1)
fft.ifftshift = shifting(-1)

---@param half boolean
---@return fun(length: integer, opts?: rille.FrequencyOptions|number): rille.Array
local function frequencies(half)
  return function(length, opts)
    length = check.integer(length, "the length", 1)
    if type(opts) == "number" then opts = { spacing = opts } end
    opts = options.read(opts, { spacing = "number", dtype = "string", device = options.device })
    local cycles = core.sequence(half and length // 2 + 1 or length, "float64", opts.device, 0, 1)
    if not half then cycles = (cycles + length // 2) % length - length // 2 end
    return core.copy(cycles / (length * (opts.spacing or 1.0)), opts.dtype)
  end
end

fft.fftfreq = frequencies(false)
fft.rfftfreq = frequencies(true)

return fft
