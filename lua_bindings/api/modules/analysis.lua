---@meta
-- Written by scripts/build/reference.lua from engine/analysis/options.def.

---@class rille.RootOptions
---@field bracket table {low, high}, numbers or arrays between which `f` changes sign
---@field tolerance? number relative, in x (default rounding error)
---@field max_iterations? integer at most (default 200)
---@field quiet? boolean give no warning if it does not converge (default false)

---@class rille.MinimizeOptions
---@field tolerance? number relative, in the parameters, as far as rounding allows (default 1e-8)
---@field max_iterations? integer at most (default 2000 for each parameter and 2000 more)
---@field quiet? boolean give no warning if it does not converge (default false)

---@class rille.FitOptions
---@field absolute_sigma? boolean trust sigma, and do not scale the errors by chi_square / dof (default false)
---@field tolerance? number relative, in the parameters, as far as rounding allows (default 1e-10)
---@field max_iterations? integer at most (default 500)
---@field quiet? boolean give no warning if it does not converge (default false)

---@class rille.ResidualOptions: rille.FitOptions
---@field dtype? "float64"|"float32" the precision in which the residuals are computed (default "float64")

--- The record of a search for roots.
---@class rille.RootInfo
---@field converged boolean whether the result has met its tolerance
---@field reason string why the solver stopped
---@field message? string if it did not converge, what to try
---@field seconds number for the whole call
---@field error any how far the result may be from the true one, in the result's form; infinite if that is unknown
---@field iterations integer how many it took
---@field found any whether each element has its root
---@field value any the function there

--- The record of a search for a minimum.
---@class rille.MinimumInfo
---@field converged boolean whether the result has met its tolerance
---@field reason string why the solver stopped
---@field message? string if it did not converge, what to try
---@field seconds number for the whole call
---@field error any how far the result may be from the true one, in the result's form; infinite if that is unknown
---@field iterations integer how many it took
---@field evaluations integer of the function
---@field value number the function at the minimum

--- The record of a fit.
---@class rille.FitInfo
---@field converged boolean whether the result has met its tolerance
---@field reason string why the solver stopped
---@field message? string if it did not converge, what to try
---@field seconds number for the whole call
---@field error any how far the result may be from the true one, in the result's form; infinite if that is unknown
---@field iterations integer how many it took
---@field stderr any standard errors in the form of `start`; infinite unless the data fix every parameter
---@field covariance rille.Array of the parameters
---@field names? any[] their keys, in the order of the covariance
---@field chi_square number the sum of the squared residuals
---@field evaluations integer of the function
---@field dof integer the number of residuals less that of the parameters
