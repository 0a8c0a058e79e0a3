---@meta
-- Loop integrals at finite temperature, their regulators and rules, and the flow of a potential.

rille.thermal = {}

--- A compiled integral. Call it with k, T and your parameters by name. Each may be an array, and they broadcast. It gives
--- the value and a record; several values come as a list, or by name if the integrand returns a table. `quiet = true` among
--- the parameters silences that call's warning.
---
---     local loop = rille.thermal.integrator(function(q, q0, k, p) return 1 / (q0 ^ 2 + p.m2) end, { d = 2, x_extent = 1 })
---     loop { k = math.pi, T = 0, m2 = { 1, 4 } } --> { 0.5, 0.25 }
---@class rille.Integrator
---@overload fun(arguments: table): any, rille.ThermalInfo
local Integrator = {}

--- An integral that is being computed.
---@class rille.Future
local Future = {}

---@class rille.ThermalInfo
local ThermalInfo = {}

--- Makes an integrator of a Lua function, which is traced as for `rille.fuse`.
---
---     local loop = rille.thermal.integrator(function(q, q0, k, p) return 1 / (q0 ^ 2 + q ^ 2) end, { x_extent = 1 })
---     8 * math.pi ^ 2 * loop { k = 1, T = 0 } --> 1
---@param integrand function of q, q0, k and the table of parameters, which has T too
---@param opts? rille.ThermalIntegratorOptions
---@return rille.Integrator loop call it with k, T and the parameters
function rille.thermal.integrator(integrand, opts) end

--- The value and its first derivatives by any parameters, k and T among them. They have the terms of steps and Fermi surfaces.
---
---     local loop = rille.thermal.integrator(function(q, q0, k, p) return 1 / (q0 ^ 2 + p.m2) end, { d = 2, x_extent = 1 })
---     select(2, loop:gradient({ k = math.pi, T = 0, m2 = 1 }, "m2")).m2 --> -0.25
---@param arguments table as for a call
---@param names string|string[]
---@return any value the integral
---@return table slopes by name
---@return rille.ThermalInfo info the record of the integrals
function Integrator:gradient(arguments, names) end

--- The same with the second derivatives.
---
---     local loop = rille.thermal.integrator(function(q, q0, k, p) return 1 / (q0 ^ 2 + p.m2) end, { d = 2, x_extent = 1 })
---     select(3, loop:hessian({ k = math.pi, T = 0, m2 = 1 }, { "m2", "k" })).m2.m2 --> 0.375
---@param arguments table
---@param names string|string[]
---@return any value the integral
---@return table slopes by name
---@return table curvatures by one name and then the other
---@return rille.ThermalInfo info the record of the integrals
function Integrator:hessian(arguments, names) end

--- Starts a call and returns at once. The arguments may then be changed.
---
---     local loop = rille.thermal.integrator(function(q, q0) return 1 / (q0 ^ 2 + 1) end, { d = 2, x_extent = 1 })
---     local future = loop:request { k = math.pi, T = 0 }
---     future:get() --> 0.5
---@param arguments table
---@param names? string|string[] to differentiate by, as `gradient` does
---@return rille.Future future `future:get()` gives the results
function Integrator:request(arguments, names) end

--- Gives up its compiled integrals now, as `<close>` does. Requests that have started go on.
---
---     rille.thermal.integrator(function(_, q0) return 1 / (q0 ^ 2 + 1) end):free()
function Integrator:free() end

--- Waits, and gives what the call itself would have, bit for bit.
---
---     rille.thermal.integrator(function(q, q0) return rille.exp(-q) / (q0 ^ 2 + 1) end):request({ k = 1, T = 1 }):get()
---@return any ... the value, any slopes, and the record
function Future:get() end

--- Whether `get` would return without waiting.
---
---     print(rille.thermal.integrator(function(q, q0) return rille.exp(-q) / (q0 ^ 2 + 1) end):request({ k = 1, T = 1 }):ready())
---@return boolean ready true once the work is done
function Future:ready() end

--- Which items succeeded.
---
---     local _, info = rille.thermal.integrator(function(q, q0) return rille.exp(-q) / (q0 ^ 2 + 1) end) { k = 1, T = { 1, -1 } }
---     info:met() --> { true, false }
---@return any mask true for each item that did
function ThermalInfo:met() end

--- A rule for T Σ f(q0), as zero f(0) + Σ weights (f(nodes) + f(−nodes)).
---
---     local nodes, weights, zero = rille.thermal.rule { T = 0.1, window = { 0.5, 2 } }
---     zero + 2 * (weights / (nodes ^ 2 + 1)):sum() --> 0.5 / rille.tanh(5)
---@param opts rille.ThermalRuleOptions
---@return rille.Array nodes the positive frequencies
---@return rille.Array weights one for each node
---@return number zero the weight of frequency 0
function rille.thermal.rule(opts) end

--- Call it with a squared momentum and k. It gives R and k dR/dk, for numbers, arrays and traced values.
---
---     select(2, rille.thermal.regulator "flat"(0.25, 1)) --> 2
---@class rille.Regulator
---@field name string its shape
---@field x_extent number the q² / k² beyond which it does not count
---@field breaks number[] where an integral should be split
---@overload fun(square: any, k: any): any, any
local Regulator = {}

---@class rille.ThermalRegulatorOptions
---@field b? rille.PositiveNumber the power of x in "exp" and "bose" (default 1)
---@field a? rille.PositiveNumber the width of the edge of "smooth_flat" (default 0.002)

--- A regulator.
---
---     rille.thermal.regulator("poly8").x_extent --> 2
---@param name "flat"|"exp"|"exp2"|"bose"|"poly8"|"smooth_flat"
---@param opts? rille.ThermalRegulatorOptions
---@return rille.Regulator regulator call it with a squared momentum and k
function rille.thermal.regulator(name, opts) end

--- The regulator for quarks, sqrt(q² + R) − q, and k times its derivative by k.
---
---     (rille.thermal.regulator("flat"):fermionic(0.25, 1)) --> 0.75
---@param q any
---@param k any
---@return any regulator sqrt(q² + R) − q
---@return any rate k times its derivative by k
function Regulator:fermionic(q, k) end

--- coth(E / 2T). It and its derivatives never overflow, down to T = 0.
---
---     rille.thermal.coth(1, 0) --> 1
---@param energy any
---@param T any
---@return any factor an array, or a number if both arguments are numbers
function rille.thermal.coth(energy, T) end

--- tanh(E / 2T), likewise.
---
---     rille.thermal.tanh(-1, 0) --> -1
---@param energy any
---@param T any
---@return any factor an array, or a number if both arguments are numbers
function rille.thermal.tanh(energy, T) end

--- Where a flow ended. Each field has the batch's shape, and is NaN for an item that failed.
---@class rille.Flow
---@field sigma any the condensate: the global minimum of U − source × σ
---@field m_pi any sqrt(source / σ) there
---@field m_sigma any sqrt(U″) there
---@field steps any how many were tried on the grid that gave the result
---@field k any the last scale
---@field field rille.Array the even grid of σ on which the curves are given; one for each item, if their ranges differ
---@field u rille.Array dU/dσ, with that grid as its last axis
---@field potential rille.Array U − U(0), likewise

---@class rille.FlowInfo: rille.ThermalInfo
---@field error any the largest of the errors of sigma, m_pi and m_sigma
---@field errors table the absolute error of `sigma`, `m_pi` and `m_sigma`, and the largest along `u`

--- Lets a potential flow. The parameters and the options that are numbers may be arrays, which broadcast.
---
---     local flow = rille.thermal.flow {
---       flux = function(k, sigma, pion_mass2, sigma_mass2, p) return -p.rate * sigma_mass2 end,
---       initial = function(sigma) return sigma ^ 4 / 4 - sigma ^ 2 / 2 end,
---       from = 3, to = 2, range = 2, cells = 1000, parameters = { rate = { 0, 0.01 } },
---     }
---     flow.sigma ^ 2 --> { 1, 0.94 }
---@param opts rille.ThermalFlowOptions
---@return rille.Flow flow the potential's slope at the end, its minimum and the masses
---@return rille.FlowInfo info the record of the flows
function rille.thermal.flow(opts) end

---@class rille.FlowModelOptions: rille.FlowGridOptions
---@field T? any the temperature (default 0)
---@field from? any the first k (default 1)

---@class rille.ThermalQuarkMesonOptions: rille.FlowModelOptions
---@field mu? any the quarks' chemical potential (default 0)
---@field set? "A"|"B" the parameters in GeV, for any of the next five that are left out (default "A")
---@field m2? any the start is m2 σ² / 2 + lambda σ⁴ / 4 (default the set's)
---@field lambda? any as above (default the set's)
---@field h? any the Yukawa coupling (default the set's)
---@field source? any c (default the set's)
---@field to? any the last k (default the set's)
---@field range? any the largest σ (default 0.3, doubled until it holds the condensate)

--- The flow of the two-flavour quark-meson model, with the flat regulator.
---
---     rille.round(1e4 * rille.thermal.quark_meson({ T = 0.15 }).sigma) --> 618
---@param opts? rille.ThermalQuarkMesonOptions
---@return rille.Flow flow the potential's slope at the end, its minimum and the masses
---@return rille.FlowInfo info the record of the flows
function rille.thermal.quark_meson(opts) end

---@class rille.ThermalONOptions: rille.FlowModelOptions
---@field m2 any the start is m2 σ² / 2 + lambda σ⁴ / 4
---@field lambda any as above
---@field N? any the number of fields (default 4)
---@field source? any c (default 0)
---@field to? any the last k (default 0.04)
---@field range? any the largest σ (default 0.5, doubled until it holds the condensate)

--- The flow of the O(N) model, with the flat regulator.
---
---     rille.thermal.o_n({ m2 = -0.35, lambda = 8, T = 0.5 }).sigma --> 0
---@param opts rille.ThermalONOptions
---@return rille.Flow flow the potential's slope at the end, its minimum and the masses
---@return rille.FlowInfo info the record of the flows
function rille.thermal.o_n(opts) end
