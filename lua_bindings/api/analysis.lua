---@meta
-- Roots, minima, fits, interpolation and histograms.

--- Finds where a function is zero, for one number or for each element of an array (Chandrupatla's method).
---
---     local squares = rille.array { 4, 9 }
---     rille.root(function(x) return x * x - squares end, { bracket = { 0, 10 } }) --> { 2, 3 }
---@param f function of a number, or of an array element by element
---@param opts rille.RootOptions
---@return any x NaN where there is no change of sign, or only a pole or a jump
---@return rille.RootInfo info the record of the search
function rille.root(f, opts) end

--- Finds a local minimum without derivatives (Nelder and Mead's simplex).
---
---     rille.minimize(function(p) return (p[1] - 1) ^ 2 + (p[2] + 2) ^ 2 end, { 0, 0 }) --> { 1, -2 }
---@param f function of the parameters, in the form of `start`
---@param start any a number, a list, a table by name, or an array
---@param opts? rille.MinimizeOptions
---@return any best in the form of `start`
---@return rille.MinimumInfo info the record of the search
function rille.minimize(f, start, opts) end

--- Fits parameters by nonlinear least squares (Levenberg and Marquardt's method).
---
---     local t = rille.linspace(0, 5, 50)
---     local data = 3 * rille.exp(-t / 2)
---     local best = rille.fit(function(p) return p.a * rille.exp(-t / p.tau) - data end, { a = 1, tau = 1 })
---     best.tau --> 2
---@param residuals function gives (model - data) / sigma as an array, from parameters in the form of `start`
---@param start any a number, a list, a table by name, or an array
---@param opts? rille.FitOptions
---@return any best in the form of `start`
---@return rille.FitInfo info the record of the fit
function rille.fit(residuals, start, opts) end

---@class rille.InterpOptions
---@field left? number the value before the first place (default the first value)
---@field right? number that after the last (default the last value)

--- Interpolates linearly in a table. It works within a fused function too.
---
---     rille.interp({ 0.5, 9 }, { 0, 1, 2 }, { 0, 10, 40 }) --> { 5, 40 }
---@param x rille.Operand where
---@param xp rille.ArrayLike the table's places, rising
---@param fp rille.ArrayLike its values
---@param opts? rille.InterpOptions
---@return any y in the form of `x`
function rille.interp(x, xp, fp, opts) end

---@class rille.HistogramOptions
---@field bins? integer|rille.ArrayLike their number, or their rising edges (default 10)
---@field range? number[] {low, high} of even bins (default that of the finite values)
---@field weights? rille.ArrayLike what each value counts for (default 1)
---@field density? boolean scale to an integral of 1 (default false)

--- Counts values in bins. Each bin includes its lower edge, and the last its upper one too. NaN is left out.
---
---     rille.histogram({ 1, 2, 2, 5 }, { bins = { 0, 2, 4, 6 } }) --> { 1, 2, 1 }
---@param a rille.ArrayLike
---@param opts? rille.HistogramOptions
---@return rille.Array counts one for each bin
---@return rille.Array edges one more than the counts
function rille.histogram(a, opts) end
