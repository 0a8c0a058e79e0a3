-- The quark-meson and O(N) models in the local potential approximation, with the flat regulator in
-- d = 4. They are recipes for rille.thermal.flow, whose range is widened if it has to be.
local check = require "rille.check"
local core = require "rille.core"
local flow = require "rille.thermal.flow"
local inputs = require "rille.thermal.inputs"
local options = require "rille.options"
local regulators = require "rille.thermal.regulators"

local coth, tanh, sqrt = regulators.coth, regulators.tanh, core.operations.sqrt
local models = {}

local function potential(sigma, p) return p.m2 * sigma ^ 2 / 2 + p.lambda * sigma ^ 4 / 4 end

local function mesons(k, _, pion_mass2, sigma_mass2, p)
  local pion, sigma = sqrt(k ^ 2 + pion_mass2), sqrt(k ^ 2 + sigma_mass2)
  return k ^ 4
    / (12 * math.pi ^ 2)
    * ((p.N - 1) * coth(pion, p.T) / pion + coth(sigma, p.T) / sigma)
end

local function mesons_and_quarks(k, field, pion_mass2, sigma_mass2, p)
  local quark = sqrt(k ^ 2 + (p.h * field) ^ 2)
  local occupied = tanh(quark - p.mu, p.T) + tanh(quark + p.mu, p.T)
  return mesons(k, field, pion_mass2, sigma_mass2, p) - k ^ 4 / math.pi ^ 2 * occupied / quark
end

--- In GeV.
local sets = {
  A = { m2 = 0.794 ^ 2, lambda = 2, h = 3.2, source = 0.00175, to = 0.04 },
  B = { m2 = 0.52987, lambda = 11.23, h = 3.41, source = 0.001695, to = 0.05 },
}

---@param model string
---@param flux function
---@param defaults table
---@param opts table
---@return rille.Flow, rille.thermal.Record
local function run(model, flux, defaults, opts)
  inputs.check_temperature(opts.T)
  local job = { flux = flux, initial = potential, parameters = {} }
  local settings = options.merge({ from = 1, range = 0.3, T = 0, N = 4 }, defaults, opts)
  for name, value in pairs(settings) do
    if core.kind(value) == "table" and check.reals(value, name, "cpu").size == 0 then
      check.fail("%s has no values", name)
    end
    local holder = flow.schema[name] and job or job.parameters
    holder[name] = value
  end
  return flow.solve(model, job, opts.range == nil)
end

local batched = flow.schema.from
local shared_schema = options.merge(flow.schema, { T = batched, m2 = batched, lambda = batched })

---@param given? table
---@return rille.Flow, rille.thermal.Record
function models.quark_meson(given)
  local opts = options.read(
    given,
    options.merge(shared_schema, { mu = batched, h = batched, set = { "A", "B" } })
  )
  local defaults = options.merge({ mu = 0 }, sets[opts.set or "A"])
  return run("quark_meson", mesons_and_quarks, defaults, opts)
end

---@param given? table
---@return rille.Flow, rille.thermal.Record
function models.o_n(given)
  local opts = options.read(given, options.merge(shared_schema, { N = batched }))
  options.require(opts, "m2", "lambda")
  return run("o_n", mesons, { to = 0.04, range = 0.5 }, opts)
end

return models
