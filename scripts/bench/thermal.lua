-- The quark-meson flux with 64 radial nodes and 32 frequencies, and a phase diagram.
local answers = require "answers"
local harness = require "harness"
local rivals = require "rivals"

local thermal, pi = rille.thermal, math.pi
local regulator = thermal.regulator "poly8"

local function flux(q, q0, k, p)
  local r, rate = regulator(q ^ 2, k)
  local momentum = q ^ 2 + r
  local quark = 1 / ((q0 + pi * p.T + rille.i * p.mu) ^ 2 + momentum + p.quark)
  return rate
    * (
      1.5 / (q0 ^ 2 + momentum + p.pion)
      + 0.5 / (q0 ^ 2 + momentum + p.sigma)
      - 12 * rille.real(quark)
    )
end

---@param count integer
---@param device? rille.Device
---@return table
local function items(count, device)
  local s = count == 1 and 0.075 or 0.15 * (rille.arange(count, { device = device }) - 0.5) / count
  return {
    k = 0.42,
    T = 0.025,
    mu = 0.1,
    pion = 20 * s ^ 2 - 0.05,
    sigma = 60 * s ^ 2 - 0.05,
    quark = (3.2 * s) ^ 2,
  }
end

--- The sum in closed form, and Simpson's rule.
---@param p table
---@param item integer
---@return number
local function exact(p, item)
  local steps = rille.arange(0, 4000, { device = "cpu" })
  local q = steps * p.k * 2 ^ 0.5 / 4000
  local r, rate = regulator(q ^ 2, p.k)
  local function energy(mass)
    return (q ^ 2 + r + (type(mass) == "number" and mass or mass[item])):sqrt()
  end
  local pion, sigma, quark = energy(p.pion), energy(p.sigma), energy(p.quark)
  local sum = 0.75 * thermal.coth(pion, p.T) / pion
    + 0.25 * thermal.coth(sigma, p.T) / sigma
    - 3 * (thermal.tanh(quark - p.mu, p.T) + thermal.tanh(quark + p.mu, p.T)) / quark
  return ((2 + 2 * (steps % 2)) * q ^ 2 * rate * sum):sum() * q[2] / 3 / (2 * pi ^ 2)
end

---@param count integer
---@param calls integer
---@param opts {host?: boolean, adaptive?: boolean}
---@return fun(): number, number
local function integrals(count, calls, opts)
  return function()
    local settings = { x_extent = 2, device = rille.use() }
    if not opts.adaptive then
      settings.radial, settings.frequencies = 64, 32
    end
    local loop, p = thermal.integrator(flux, settings), items(count, opts.host and "cpu" or nil)
    local values, wrong = loop(p), 0
    for item = 1, count, count // 16 | 1 do
      wrong =
        answers.worse(wrong, math.abs((count == 1 and values or values[item]) / exact(p, item) - 1))
    end
    answers.finite(values)
    return harness.time(calls, function() loop(p) end), wrong
  end
end

--- Each pass has a new integrand, with a random choice of terms, so that none is in the cache.
---@param opts table
---@return fun(): number, number
local function first_call(opts)
  return function()
    local p, wrong = items(1), 0
    local expected = exact(p, 1)
    math.randomseed()
    local seconds = harness.time(1, function()
      local choice = math.random(0)
      local function fresh(q, q0, k, own)
        local scale = k
        for bit = 0, 39 do
          scale = choice >> bit & 1 == 1 and rille.abs(scale) or rille.maximum(scale, 1e-9)
        end
        return flux(q, q0, scale, own)
      end
      wrong = answers.worse(wrong, math.abs(thermal.integrator(fresh, opts)(p) / expected - 1))
    end)
    return seconds, wrong
  end
end

---@param size integer
---@return fun(): number, number
local function phase_diagram(size)
  return function()
    local job = {
      T = rille.linspace(0.003, 0.25, size):reshape { -1, 1 },
      mu = rille.linspace(0, 0.35, size),
    }
    local flows, info = thermal.quark_meson(job)
    assert(info.converged, info.message)
    answers.finite(flows.sigma)
    return harness.time(1, function() thermal.quark_meson(job) end),
      math.abs(flows.sigma[{ 1, 1 }] - 0.093378)
  end
end

--- What these cost, in flops at the peak rate. A GPU divides by three FMAs. A CPU's divider takes
--- as long as 9 (Zen 3) to 32 (Sapphire Rapids), and an exponential is some 30 instructions.
local division, root, exponential = { cuda = 6, cpu = 32 }, 48, 60

--- Radii, frequencies with the zero mode, and a node's flops for the error. The adaptive rule needs
--- a block and a tail of frequencies, on four panels.
local rules = { fixed = { 64, 33, 0 }, adaptive = { 4 * 32, 65, 7 } }

--- A node takes 22 flops and four divisions, and a radius 40 and an exponential.
---@param count integer
---@param rule "fixed"|"adaptive"
---@param device "cpu"|"cuda"
---@return table
local function integrals_work(count, rule, device)
  local radii, frequencies, for_error = table.unpack(rules[rule])
  local node = 22 + for_error + 4 * division[device]
  local flops = count * radii * (frequencies * node + 40 + exponential)
  return { flops = flops, dtype = "float64", threads = count == 1 and 1 or nil }
end

--- A flow's step at one node has four tanh and two cosh, each with a division; three roots; 19 more
--- divisions; and some 150 flops. The 6 by 6 diagram takes 3.6 million such steps. A fifth of them
--- are in one flow, so it can keep no more than five threads busy.
local flow_step = 6 * exponential + 3 * root + (6 + 19) * division.cpu + 150
local diagram_work = { flops = 3.6e6 * flow_step, dtype = "float64", threads = 5 }

--- A case that has a floor.
---@param name string
---@param count integer
---@param calls integer
---@param rule "fixed"|"adaptive"
---@param rival? rille.Baseline
---@return table
local function with_floor(name, count, calls, rule, rival)
  local device = name:find "_cpu$" and "cpu" or "cuda"
  local measure = integrals(count, calls, { adaptive = rule == "adaptive" })
  return { name, measure, rival, device = device, work = integrals_work(count, rule, device) }
end

local baseline, benchmarks = rivals.built "thermal", {}
for _, case in ipairs {
  with_floor("batch65536", 65536, 20, "fixed", baseline),
  { "batch256", integrals(256, 2000, { host = true }), baseline },
  { "single", integrals(1, 2000, {}), baseline },
  with_floor("adaptive65536", 65536, 2, "adaptive"),
  { "adaptive_single", integrals(1, 200, { adaptive = true }) },
  { "first_call", first_call { x_extent = 2, radial = 64, frequencies = 32 } },
  { "first_call_adaptive", first_call { x_extent = 2 } },
  { "phase_diagram", phase_diagram(64), tolerance = 5e-5 },
  with_floor("single_cpu", 1, 2000, "fixed"),
  with_floor("batch_cpu", 4096, 5, "fixed"),
  with_floor("adaptive_single_cpu", 1, 200, "adaptive"),
  { "phase_diagram_cpu", phase_diagram(6), device = "cpu", tolerance = 5e-5, work = diagram_work },
} do
  benchmarks[#benchmarks + 1] = {
    name = "thermal." .. case[1],
    device = case.device or "cuda",
    measure = case[2],
    tolerance = case.tolerance or 1e-10,
    baseline = case[3],
    work = case.work,
  }
end
return benchmarks
