---@meta
-- Written by scripts/build/reference.lua from engine/thermal/options.def.

---@class rille.FlowGridOptions
---@field accuracy? number|rille.ArrayLike the largest relative error that counts as converged; the solver aims for a tenth of it (default 0.01)
---@field tolerance? number|rille.ArrayLike the error of u in one step, relative to its present size; it is lowered where that is needed (default 1e-6)
---@field cells? integer of the curves' grid (a finer one is solved on where that is needed), up to 1023 (default 300)
---@field max_steps? integer on any one grid (default 100000)
---@field quiet? boolean do not warn if an item fails (default false)
---@field device? rille.Device where to compute (default that of any arrays, else `rille.use()`)

---@class rille.FlowRangeOptions: rille.FlowGridOptions
---@field from number|rille.ArrayLike the first k
---@field to number|rille.ArrayLike the last
---@field range number|rille.ArrayLike the largest σ of the curves and of the condensate
---@field source? number|rille.ArrayLike c, of the term −cσ that breaks the symmetry (default 0)

---@class rille.ThermalFlowOptions: rille.FlowRangeOptions
---@field flux function dU/dk, of k, σ, the squared masses U′/σ and U″, and the table of parameters
---@field initial function U at the start, of σ and the parameters; it and the flux must be even in σ
---@field parameters? table by name (default none)

---@class rille.FlowSolveOptions: rille.FlowRangeOptions
---@field widen? boolean double an item's range until it holds the minimum (default false)

---@class rille.ThermalRuleChoice
---@field statistics? "boson"|"fermion" even or odd multiples of πT (default "boson")
---@field rule? "gauss"|"wide"|"finite" a fixed rule for the sum (default "wide" with a window, else "gauss"; none if an integrator has no count)
---@field frequencies? integer how many positive ones, up to 512 (default 32; a wide rule takes what its accuracy needs)
---@field window? number[] {low, high}, the energies that matter: the wide rule's range, and else a hint (default none)
---@field device? rille.Device where to compute (default that of any arrays, else `rille.use()`)

---@class rille.ThermalIntegratorOptions: rille.ThermalRuleChoice
---@field d? number of space-time, from 2 (default 4)
---@field x_extent? number a cutoff: the largest q² / k² (default none: the integrand is followed until it has died out)
---@field angles? integer how many of `p.cos_theta` and `p.phi` the integrand gets, up to 2 (default 0)
---@field constant? any added to the result: a number if there is one, a table like the integrand's, or a function(k, p) (default 0)
---@field breaks? any up to 8 places to split the radial range: a list of q² / k², or a function(k, p) that gives q's (default none)
---@field parameters? table values for any that a call leaves out (default none)
---@field tolerance? number relative to the absolute integral (default 1e-10, or 1e-4 in float32)
---@field max_nodes? number after so many, an item is refined no further (default 3e7, or 1e9 with angles)
---@field radial? integer fixes the radial rule: the nodes in each piece, up to 512 (default none)
---@field theta_nodes? integer likewise for theta, up to 512 (default none)
---@field phi_nodes? integer likewise for phi, up to 512 (default none)
---@field dtype? "float64"|"float32" of the integrand's arithmetic (default "float64")
---@field quiet? boolean do not warn when an item fails (default false)

---@class rille.ThermalRuleOptions: rille.ThermalRuleChoice
---@field T number the temperature
---@field digits? number the accuracy that sets a wide rule's size (default 12)
---@field support? number the frequency below which a finite rule sums; it needs one (default none)

---@class rille.IntegratorFacts
---@field statistics string as chosen
---@field d number likewise
---@field angles integer likewise
---@field tolerance number likewise
---@field dtype string likewise
---@field fixed boolean whether any option asks for a fixed rule

--- The record of integrals or flows. Its reason is "converged" or "fixed rule", or else the gravest of any item, and its message names the first item that failed in that way. Errors and sizes have the form of the values, and a fixed rule has none.
---@class rille.ThermalInfo
---@field converged boolean whether the result has met its tolerance
---@field reason string why the solver stopped
---@field message? string if it did not converge, what to try
---@field seconds number for the whole call
---@field error? any the estimated error of each value
---@field absolute? any the same integral of the absolute value, to which the tolerance refers
---@field slope_errors? table likewise, by the parameter's name
---@field slope_absolutes? table likewise
---@field curvature_errors? table likewise, by two names
---@field curvature_absolutes? table likewise
---@field nodes? any how many each item used
