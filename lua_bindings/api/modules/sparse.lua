---@meta
-- Written by scripts/build/reference.lua from engine/sparse/options.def.

---@class rille.SystemOptions
---@field wells? rille.Wells|false they join the operator, and CPR's pressure stage; false removes them (default no change)
---@field P? rille.SparseMatrix what to factorise in place of A; it has a pattern of its own (default A, or the last P)
---@field weights? rille.ArrayLike CPR's weights for each equation (default quasi-IMPES, or the last that were given)

---@class rille.CallbackOptions
---@field multiply? fun(x:rille.Array):rille.ArrayLike gives A x, in place of the matrix, which then serves only the preconditioner (default none)
---@field precondition? fun(x:rille.Array):rille.ArrayLike gives M⁻¹ r, for a solver that is made with it, or whose `preconditioner` is "none" (default none)

---@class rille.LimitOptions
---@field tolerance? number the reduction of the residual to reach (default the solver's: 1e-8, or 1e-4 in float32)
---@field absolute_tolerance? number also stop once ‖b − (A − W) x‖ is this small; `tolerance` may then be 0 (default 0)
---@field rule? "error"|"residual"|"flow" test the error of x too; only the scaled residual; or the plain one, as OPM Flow does (default "error")
---@field quiet? boolean give no warning if it does not converge (default false)
---@field max_iterations? integer when to give up (default 1000)
---@field fallback? "none"|"method"|"preconditioner"|"both" what Rille may replace if it fails; a solve can only narrow the solver's (default what you have not named)
---@field history? boolean keep `info.history` (default true)
---@field monitor? fun(iteration:number,measure:number) called with the iteration and the reduction after each step (default none)

---@class rille.SolverOptions: rille.SystemOptions, rille.CallbackOptions, rille.LimitOptions
---@field method? "bicgstab"|"gmres"|"fgmres"|"cg"|"minres"|"direct" "fgmres" is the flexible form; "cg" needs a definite system, and "minres" a symmetric one (default chosen from the matrix)
---@field preconditioner? "ilu0"|"dilu"|"jacobi"|"cpr"|"none"|"amg"|"ic"|"ilu"|"scaling" M, which stands in for A (default chosen from the matrix and the method)
---@field memory? number the most bytes for the factors of "direct" (default 2 GiB where Rille chooses it, and else the host's memory)
---@field fill? integer the level of fill of "ilu" and "ic", up to 10 (default 1 for "ilu", and 0 for "ic")
---@field near_null? rille.ArrayLike [unknown, mode]: for "amg", the vectors that A nearly annuls, such as a solid's rigid motions (default a constant for each place in a block)
---@field precision? "double"|"mixed"|"float" "mixed" keeps only the factors in float32 (default that of A)
---@field ordering? "natural"|"multicolor"|"rcm"|rille.Positions or the block rows in the order wanted; it changes the factors (default "natural")
---@field partition? rille.ArrayLike a label for each block row; blocks between parts are left out of the factors (default none)
---@field base? integer what a given ordering counts from (default 1, or 0 in C)
---@field restart? integer the size of GMRES's basis, up to 500 (default 30)
---@field replace_zeros? boolean factorise with 1e-15 for each zero on the scalar diagonal (default false)
---@field pressure? rille.Position its place in a block, for CPR (default found from the matrix)
---@field true_impes? boolean take CPR's weights from the storage term, and not from the diagonal block (default false)
---@field correction? number the factor on the multigrid's first coarse correction (default 1)

---@class rille.SolveOptions: rille.CallbackOptions, rille.LimitOptions
---@field guess? rille.ArrayLike where to start, unless zeros are better; it has the shape of b (default zeros)

---@class rille.SolveOnceOptions: rille.SolverOptions, rille.SolveOptions

---@class rille.UpdateOptions: rille.SystemOptions
---@field aggregate? boolean set the multigrid up afresh, even if the values have changed little (default false)

---@class rille.SolverFacts
---@field method string as named, or as Rille has last chosen
---@field preconditioner string likewise
---@field fallback string which of the two Rille may replace
---@field factors? string those of "direct": "cholesky" or "lu"
---@field factor_bytes integer their memory, which is on the host
---@field dtype string that of its vectors
---@field levels integer the steps of the forward sweep that must follow each other
---@field amg_rows integer[] the rows of each level of the multigrid
---@field pressure? rille.Position its place in a block, under CPR
---@field setups integer how often the multigrid has been set up
---@field replaced_zeros integer how many the last update replaced
---@field bytes integer its memory on the device
---@field analysis_seconds number for the pattern
---@field aggregation_seconds number for the multigrid's last set-up
---@field update_seconds number for the last update, with any set-up

--- The record of a solve. For several right-hand sides, its single values are those of the worst.
---@class rille.SolveInfo
---@field converged boolean whether the result has met its tolerance
---@field reason string why the solver stopped
---@field message? string if it did not converge, what to try
---@field seconds number for the whole call
---@field error? number an estimated bound of ‖x − exact‖ / ‖x‖; only the rule "error" gives one
---@field closed boolean whether `error` leaves out a constant, because every row sums to zero
---@field iterations number BiCGSTAB counts halves
---@field check_iterations number those of the probe behind `error`, which is made once for each update
---@field reduction number the scaled residual of x, over that of zero; by Flow's rule, as the next
---@field true_reduction number ‖b − (A − W) x‖ over ‖b‖, or by Flow's rule over the guess's residual
---@field rate number the mean reduction in one iteration
---@field restarts integer of the method, from the recomputed residual
---@field history? rille.Array the reduction after each half or whole iteration
---@field method string the one that gave x
---@field preconditioner string likewise
---@field tried? string the choices that have failed since the last solve, and how
---@field column_converged? rille.Array for several right-hand sides, whether each has converged
---@field column_iterations? rille.Array likewise each one's iterations
---@field column_reductions? rille.Array each one's `reduction`
---@field column_errors? rille.Array each one's `error`, or NaN where it has none
