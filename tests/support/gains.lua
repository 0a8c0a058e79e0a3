-- Calibration problems with known gains, and the iteration written from its formulas.
local assert = require "luassert"
local files = require "support.files"
local rille = require "rille"

local gains = {}

local hands = { "XX", "XY", "YX", "YY" }

function gains.turn(phase) return rille.exp(rille.i * phase) end

function gains.uniform(shape, low, high)
  local function part() return low + (high - low) * rille.random.uniform(shape) end
  return rille.complex(part(), part())
end

--- The largest error over the rms of what is expected is within `tolerance`; NaN is where it was.
function gains.near(expected, actual, tolerance)
  expected = expected:to(actual.context)
  assert.same(expected.shape, actual.shape)
  local solved = expected:isfinite()
  assert.is_true(rille.eq(solved, actual:isfinite()):all(), "NaN is in other places")
  local wrong = (actual - expected)[solved]:abs():max() / (expected[solved]:abs() ^ 2):mean() ^ 0.5
  assert.is_true(wrong <= tolerance, ("the error is %g"):format(wrong))
end

--- g[a] conj(g[1]), which has no free phase; antennas are the third axis.
function gains.products(g) return g * g[{ {}, {}, { 1, 1 } }]:conj() end

--- A solution whose gains are 1, 2, 3 and so on, by interval and then by block.
function gains.counting(vis, opts)
  local shape = rille.gains.solution(vis, 1, opts).gains.shape
  local values = rille.arange(shape[1] * shape[2]):reshape { shape[1], shape[2], 1, 1, 1 }
  return rille.gains.solution(vis, values, opts)
end

--- The slot of each time step of one interval, for each direction.
local function slots_of(slots, steps)
  local table_of, before = {}, 0
  for d, count in ipairs(slots) do
    table_of[d], before = before + 1 + rille.arange(0, steps - 1) * count // steps, before + count
  end
  return table_of, before
end

--- What diagonal gains [block, antenna, slot, 2] multiply each sample by: those of the first
--- antenna and of the second, as [row, channel, hand].
local function factors(case, g, d)
  local slot = case.slot_of[d][case.step]:reshape { -1, 1, 1 }
  local function side(antenna, polarisations)
    local block = case.block:reshape { 1, -1, 1 }
    return g[{ block, antenna:reshape { -1, 1, 1 }, slot, rille.array(polarisations) }]
  end
  return side(case.vis.antenna1, { 1, 1, 2, 2 }), side(case.vis.antenna2, { 1, 2, 1, 2 })
end

function gains.corrupt(case, g)
  local total = 0
  for d in ipairs(case.slots) do
    local p, q = factors(case, g, d)
    total = total + p * case.model[d] * q:conj()
  end
  return total
end

--- One interval of random models and diagonal gains, as in DP3's tests. The fields are vis, model,
--- truth [1, block, antenna, slot, 2], and the options that fit: slots and nchan.
function gains.case(given)
  local antennas, steps, channels = given.antennas or 7, given.steps or 4, given.channels or 6
  local case = { slots = given.slots or { 1, 1 }, nchan = given.nchan or channels }
  local frequency = 120e6 + 4e6 * rille.arange(0, channels - 1)
  local centre = { ra = 2, dec = -0.5 }
  case.vis = rille.radio.simulate {
    antennas = antennas,
    steps = steps,
    interval = 900,
    frequency = frequency,
    products = hands,
    centre = centre,
    radius = 2000,
  }
  local blocks, rows = channels // case.nchan, #case.vis.data
  case.step = rille.arange(0, rows - 1) // (rows // steps) + 1
  case.block = (rille.arange(channels) * blocks - 1) // channels + 1
  local slot_count
  case.slot_of, slot_count = slots_of(case.slots, steps)
  local flux = rille.array(given.flux or { 1 }):reshape { -1, 1, 1, 1 }
  case.model = (gains.uniform({ #case.slots, rows, channels, 4 }, -1, 1) * rille.array {
    1,
    0.1,
    0.1,
    1.5,
  } * flux):astype "complex64"
  local spread = gains.uniform({ blocks, antennas, slot_count, given.scalar and 1 or 2 }, -0.3, 0.3)
  local truth = (1 + spread):broadcast_to { blocks, antennas, slot_count, 2 }
  if given.shape then truth = given.shape(truth:copy(), frequency) end
  local noise = gains.uniform(case.vis.data.shape, -1, 1) * (given.noise or 0)
  case.vis =
    case.vis:with { data = (gains.corrupt(case, truth) + noise):astype(given.dtype or "complex64") }
  case.truth = truth:expand_dims()
  return case
end

function gains.solve(case, opts)
  opts.slots, opts.nchan = case.slots, case.nchan
  return rille.gains.solve(case.vis, case.model, opts)
end

--- Plain steps of 0.2 from 1, in float64 and on the samples themselves.
function gains.iterate(case, iterations)
  local vis, g = case.vis, rille.ones(case.truth[1].shape, { dtype = "complex128" })
  local weight = vis.weight or rille.ones(vis.data.shape)
  if vis.flag then weight = rille.where(vis.flag:any { axis = 3, keepdims = true }, 0, weight) end
  local function owner(values, count, shape) -- 1 where a sample belongs to a solution
    return rille.eq(values:expand_dims { axis = 2 }, rille.arange(count)):reshape(shape)
  end
  local blocks, antennas, slots = table.unpack(g.shape)
  local function gather(terms, d, antenna, polarisations)
    local mask = owner(case.block, blocks, { 1, -1, 1, blocks, 1, 1, 1 })
      & owner(antenna, antennas, { -1, 1, 1, 1, antennas, 1, 1 })
      & owner(case.slot_of[d][case.step], slots, { -1, 1, 1, 1, 1, slots, 1 })
      & owner(rille.array(polarisations), 2, { 1, 1, 4, 1, 1, 1, 2 })
    local shape = terms.shape
    return (terms:reshape { shape[1], shape[2], 4, 1, 1, 1, 1 } * mask):sum { axis = { 1, 2, 3 } }
  end
  for _ = 1, iterations do
    local residual, top, bottom = vis.data - gains.corrupt(case, g), 0, 0
    for d in ipairs(case.slots) do
      local model, p, q = case.model[d]:astype "complex128", factors(case, g, d)
      local c, a =
        weight * (residual + p * model * q:conj()) * model:conj(), weight * model:abs() ^ 2
      local first, second = { d, vis.antenna1, { 1, 1, 2, 2 } }, { d, vis.antenna2, { 1, 2, 1, 2 } }
      top = top + gather(c * q, table.unpack(first)) + gather(c:conj() * p, table.unpack(second))
      bottom = bottom
        + gather(a * q:abs() ^ 2, table.unpack(first))
        + gather(a * p:abs() ^ 2, table.unpack(second))
    end
    g = 0.8 * g + 0.2 * top / bottom
  end
  return g:expand_dims()
end

--- The arrays of a folder of the outside data, by name, and its visibilities.
function gains.load(folder)
  local own = setmetatable({}, {
    __index = function(_, name)
      return rille.load(files.data(("gains/%s/%s.npy"):format(folder, name)))
    end,
  })
  local function rows(a) return a:reshape { -1, table.unpack(a.shape, 3) } end
  local steps, baselines = table.unpack(own.data.shape)
  local function each_time(a) return a:broadcast_to({ steps, baselines }):flatten() end
  local is_full = folder == "dd"
  own.vis = rille.radio.visibilities {
    data = rows(own.data),
    weight = is_full and rows(own.weight),
    flag = is_full and rows(own.flag),
    uvw = is_full and rows(own.uvw),
    centre = { ra = 5.8298450015291206, dec = 0.957652474615033 },
    time = each_time(5e9 + 10 * rille.arange(steps):expand_dims { axis = 2 }),
    antenna1 = each_time(own.ant1),
    antenna2 = each_time(own.ant2),
    base = 0,
    frequency = own.freq,
    products = hands,
  }
  own.model = own.model:reshape { -1, table.unpack(own.vis.data.shape) }
  return own
end

return gains
