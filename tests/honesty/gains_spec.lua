-- Data are made here from known gains, without noise, so those gains are the answer.
local gains = require "support.gains"
local honesty = require "support.honesty"
local on_each_device = require "support.devices"
local rille = require "rille"

local decades, one_of, turn = honesty.decades, honesty.one_of, gains.turn

local function uniform(shape, low, high)
  return low + (high - low) * rille.random.uniform(shape, { seed = math.random(1 << 30) })
end

local function scattered(shape)
  return rille.complex(uniform(shape, -1, 1), uniform(shape, -1, 1))
end

--- Products and adjoints of arrays whose last two axes are 2x2 matrices.
local function times(a, b)
  return (a:expand_dims { axis = 5 } * b:expand_dims { axis = 3 }):sum { axis = 4 }
end

local function adjoint(a) return a:conj():transpose { 1, 2, 4, 3 } end

local function inverse(a)
  local p, q, r, s = table.unpack {
    a[{ {}, {}, 1, 1 }],
    a[{ {}, {}, 1, 2 }],
    a[{ {}, {}, 2, 1 }],
    a[{ {}, {}, 2, 2 }],
  }
  local entries = rille.stack({ s, -q, -r, p }, { axis = 3 })
  return (entries / (p * s - q * r):expand_dims { axis = 3 }):reshape(a.shape)
end

--- The mode, the constraint, and what makes the problem hard.
local function draw_plan()
  local plan = {
    mode = one_of { "diagonal", "diagonal", "scalar", "full_jones", "tec", "tec_and_phase" },
    antennas = math.random(7, 14),
    directions = one_of { 1, 1, 2, 3 },
    channels = math.random(1, 3),
    size = decades(1e-8, 1e8),
    hardship = one_of { "none", "weak link", "weak antenna", "alike", "faint", "flagged" },
    constraint = one_of { "none", "none", "own", "groups", "smoothness", "phase", "amplitude" },
    crossed = one_of { 0, decades(0.03, 1) },
  }
  if plan.mode:find "^tec" then
    plan.constraint, plan.directions, plan.channels = "phase", 1, 8
  elseif
    plan.mode == "full_jones" and (plan.constraint == "phase" or plan.constraint == "amplitude")
  then
    plan.constraint = "none"
  end
  if plan.constraint == "phase" and plan.directions > 1 then plan.size = 1 end
  return plan
end

--- Jones matrices [antenna, channel, 2, 2]. One direction may have any phases. With several, gains
--- a radian or more from the start can lead to another minimum.
local function draw_gains(plan, frequency)
  local count, kind = plan.antennas, plan.constraint
  local shape =
    { count, kind == "smoothness" and 1 or plan.channels, 1, plan.mode:find "al$" and 2 or 1 }
  local is_easy = plan.directions == 1 and plan.crossed == 0 and kind ~= "smoothness"
  local reach = kind == "amplitude" and 0 or is_easy and math.pi or 0.7
  local values = turn(uniform(shape, -reach, reach))
    * (kind == "phase" and 1 or uniform(shape, 0.5, 1.5))
  if plan.xy_phase then
    local angle = uniform({ 1, plan.channels, 1, 1 }, -plan.xy_phase, plan.xy_phase)
    values = values * turn(angle * rille.array { 0, 1 })
  end
  if plan.mode:find "^tec" then
    local offset = uniform({ count, 1, 1, 1 }, -1, 1) * (plan.mode == "tec" and 0 or 1)
    local most = plan.most_tec or 0.3
    local tec = uniform({ count, 1, 1, 1 }, -most, most)
    values = turn(offset - 8.44797245e9 * tec / frequency:reshape { -1, 1, 1 })
  end
  local leakage = plan.mode == "full_jones" and 0.15 * scattered { count, shape[2], 2, 2 } or 0
  local jones = (values * (rille.eye(2) + leakage))
    :broadcast_to({ count, plan.channels, 2, 2 })
    :copy()
  if kind == "groups" then jones[2] = jones[1] end
  if plan.hardship == "weak antenna" and kind ~= "phase" then
    jones[4] = jones[4] * decades(1e-4, 0.1)
  end
  return jones
end

local function draw_weights(plan, vis)
  local p, q, half = vis.antenna1, vis.antenna2, plan.antennas // 2
  local joins = rille.ne(rille.le(p, half), rille.le(q, half))
  local factor = ({
    ["weak link"] = rille.where(joins, decades(1e-4, 0.1), 1),
    flagged = rille.ne(p, 3) & rille.ne(q, 3),
  })[plan.hardship] or rille.ones(#p)
  local scale = one_of { 1, plan.size ^ -4 } * decades(0.01, 100)
  return scale * uniform(vis.data.shape, 0.5, 1) * factor:reshape { -1, 1, 1 }
end

--- The data, the model, and the true gains of each direction.
local function observe(plan)
  local vis = rille.radio.simulate {
    antennas = plan.antennas,
    steps = plan.steps or 3 * plan.directions,
    frequency = 120e6 + 5e6 * rille.arange(plan.channels),
    products = { "XX", "XY", "YX", "YY" },
  }
  local shape, flux = { #vis.data, plan.channels, 2, 2 }, decades(1e-3, 1e3)
  local data, models, truth = 0, {}, {}
  for d = 1, plan.directions do
    local crossed = plan.crossed * (plan.xy_phase and d > 1 and decades(0.03, 1) or 1)
    local model = flux * scattered(shape) * rille.array { { 1, crossed }, { crossed, 1 } }
    if d == 2 and plan.hardship == "alike" then
      model = models[1]:reshape(shape) + decades(0.1, 1) * model
    elseif d > 1 and plan.hardship == "faint" then
      model = model * decades(0.02, 1)
    end
    truth[d], models[d] = draw_gains(plan, vis.frequency), model:reshape(vis.data.shape)
    data = data + times(times(truth[d][vis.antenna1], model), adjoint(truth[d][vis.antenna2]))
  end
  data = (plan.size ^ 2 * data):reshape(vis.data.shape)
  return vis:with { data = data, weight = draw_weights(plan, vis) }, models, truth
end

local function draw_options(plan)
  local kind, is_tec = plan.constraint, plan.mode:find "^tec"
  return {
    mode = plan.mode,
    nchan = 1,
    quiet = true,
    tolerance = one_of { 1e-5, 1e-5, decades(1e-6, 1e-4) },
    step = plan.step or one_of { 0.2, 0.2, decades(0.01, 0.3) },
    strategy = plan.mode ~= "full_jones" and one_of { "sums", "data" } or nil,
    phase_only = kind == "phase" and not is_tec,
    amplitude_only = kind == "amplitude",
    groups = kind == "groups" and { { 1, 2 } } or nil,
    smoothness = kind == "smoothness" and 2e7 or nil,
    constraint = kind == "own" and function() end or nil,
  }
end

--- The largest relative error of any gain, after the free factor is taken from the last antenna.
--- Where that is a phase, it is not allowed to take up any amplitude.
local function error_of(plan, found, truth)
  found = found:transpose { 2, 1, 3 }
  found = plan.mode == "full_jones" and found:reshape(truth.shape)
    or found:expand_dims { axis = 3 } * rille.eye(2)
  local last = { { -1, -1 } }
  local free = times(inverse(found[last]), truth[last])
  if plan.mode == "full_jones" then
    local determinant = free[{ {}, {}, 1, 1 }] * free[{ {}, {}, 2, 2 }]
      - free[{ {}, {}, 1, 2 }] * free[{ {}, {}, 2, 1 }]
    free = free / (determinant:abs() ^ 0.5):reshape { 1, -1, 1, 1 }
  else
    if plan.crossed > 0 then free = free[{ {}, {}, { 1, 1 }, { 1, 1 } }] end
    free = turn(free:angle()) * rille.eye(2)
  end
  local function rows(a) return (a:abs() ^ 2):sum { axis = 4 } ^ 0.5 end
  local errors = rows(times(found, free) - truth) / rows(truth)
  if plan.hardship == "flagged" then errors[3] = rille.where(errors[3]:isfinite(), math.huge, 0) end
  return errors:max()
end

--- Solves the problem of a plan, and gives what the judge needs.
local function attempt(plan)
  local vis, models, truth = observe(plan)
  local opts = draw_options(plan)
  local solution, info = rille.gains.solve(vis, models, opts)
  local worst, size = 0, plan.constraint == "phase" and 1 or plan.size
  for d = 1, plan.directions do
    local own = error_of(plan, solution.gains[{ 1, {}, {}, d }] / size, truth[d])
    worst = own <= worst and worst or own
  end
  local about = ("%s, %d directions, size %.0e, step %.2g (%s; %s; crossed %.2g): %s"):format(
    plan.mode,
    plan.directions,
    plan.size,
    opts.step,
    plan.constraint,
    plan.hardship,
    plan.crossed,
    info
  )
  return info.converged, worst, info.error, about
end

--- Larger arrays without constraints, most of which get a bound and no second solve.
local function draw_ordinary()
  local plan = draw_plan()
  plan.mode, plan.constraint = one_of { "diagonal", "diagonal", "scalar" }, "none"
  plan.antennas, plan.directions, plan.channels = math.random(12, 28), one_of { 1, 1, 2, 4 }, 2
  plan.step = 0.2
  plan.steps = math.random(plan.directions > 2 and 2 or 1, 4)
  return plan
end

--- Phases alone have false minima where directions look alike.
local function draw_alike()
  local plan = draw_plan()
  plan.mode, plan.constraint, plan.hardship = one_of { "diagonal", "scalar" }, "phase", "alike"
  plan.directions, plan.channels, plan.size = math.random(2, 3), 1, 1
  return plan
end

--- Only the cross-hands fix the phase between the polarisations, which may be anything.
local function draw_faintly_polarised()
  local plan = draw_plan()
  plan.mode, plan.crossed, plan.xy_phase = "diagonal", decades(1e-4, 0.3), math.pi
  plan.constraint = one_of { "none", "none", "groups", "phase" }
  plan.directions, plan.antennas = one_of { 1, 1, 2, 3 }, math.random(7, 20)
  if plan.constraint == "phase" and plan.directions > 1 then plan.size = 1 end
  return plan
end

--- Two antennas' TEC may differ by far more than the range that is searched first.
local function draw_far_tec()
  local plan = draw_plan()
  plan.mode, plan.constraint = one_of { "tec", "tec_and_phase" }, "phase"
  plan.most_tec = decades(1, 40)
  plan.directions, plan.channels, plan.antennas = 1, 8, 7
  return plan
end

on_each_device("honesty of gains", function()
  for _, family in ipairs {
    { "Gains", "every mode, constraint and size of gain", draw_plan, { quick = 40 } },
    { "Gains of larger arrays", "errors that are bounded", draw_ordinary, { quick = 20 } },
    { "Phases of like directions", "directions that look alike", draw_alike, { quick = 10 } },
    { "X-Y phases", "faint cross-hands", draw_faintly_polarised, { quick = 20 } },
    { "TEC up to 80 TECU", "a large TEC", draw_far_tec, { quick = 4, count = 100 } },
  } do
    local name, subject, draw, sizes = table.unpack(family)
    it("holds for " .. subject, function()
      honesty.judge(name, sizes, function() return attempt(draw()) end)
    end)
  end
end)
