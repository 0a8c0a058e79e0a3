-- Random wide-field problems, and the formula that predicts their visibilities.
local files = require "support.files"
local rille = require "rille"

local wide_field = {}

--- Noise on baselines that fill the uv plane of these pixels, with w up to `depth` wavelengths.
function wide_field.observe(rows, pixel, depth, products)
  products = products or { "I" }
  local shape, scale =
    { rows, 3, #products }, rille.array { 0.49 / pixel[2], 0.49 / pixel[1], depth }
  return rille.radio.visibilities {
    data = rille.complex(rille.random.normal(shape), rille.random.normal(shape)),
    weight = 0.5 + rille.random.uniform(shape),
    uvw = (2 * rille.random.uniform { rows, 3 } - 1) * scale,
    frequency = 299792458 * rille.array { 0.8, 1, 0.9 },
    time = rille.arange(rows) % 2,
    antenna1 = rille.ones(rows),
    antenna2 = rille.full(rows, 2),
    products = products,
  }
end

--- An observation among the outside data.
function wide_field.real(name)
  return rille.radio.read(files.data("imaging/" .. name .. ".uvfits"))
end

--- [row, channel], by the sum over the model's pixels.
function wide_field.predict(vis, model, pixel)
  local ny, nx = table.unpack(model.shape)
  local l, m = rille.meshgrid(
    (nx // 2 + 1 - rille.arange(nx)) * pixel[2],
    (rille.arange(ny) - ny // 2 - 1) * pixel[1]
  )
  local is_source = rille.ne(model, 0) & rille.lt(l * l + m * m, 1)
  l, m = l[is_source], m[is_source]
  local drop = (l * l + m * m) / (1 + rille.sqrt(1 - l * l - m * m))
  local metres = rille.linalg.matmul(vis.uvw, rille.stack { l, m, -drop })
  local turns = metres:reshape { #metres, 1, -1 } * (vis.frequency / 299792458):reshape { -1, 1 }
  return (model[is_source] * rille.exp(2 * math.pi * rille.i * turns)):sum { axis = 3 }
end

return wide_field
