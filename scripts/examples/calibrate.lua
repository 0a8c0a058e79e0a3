-- Calibrates an observation: rille calibrate.lua DATA [SKY] [solint=N] [nchan=N] [mode=scalar] ...
-- `column`, `field` and `window` choose within a Measurement Set, and `source` within UVFITS.
-- Without a sky model the source is a point of `flux` Jy at the phase centre. The whole sky is one
-- direction, unless patches=true gives each patch its own gains. It writes the solutions, a figure
-- of them, and the corrected data (with several directions, the residual) into the current folder.
local args = rille.args {
  "data",
  "sky?",
  flux = 1.0,
  solint = 0,
  nchan = 0,
  mode = "",
  phase_only = false,
  patches = false,
  min_uv = 0.0,
  correlations = "all",
  reference = "",
  column = "",
  field = "",
  window = 0,
  source = "",
}

---@param word string
---@return any
local function name_or_number(word) return word ~= "" and (tonumber(word) or word) or nil end

local vis = rille.radio.read(args.data, {
  column = args.column ~= "" and args.column or nil,
  field = name_or_number(args.field),
  window = args.window > 0 and args.window or nil,
  source = args.source ~= "" and args.source or nil,
})
local model = args.sky and rille.radio.read_sky(args.sky) or args.flux
print(vis)
print(args.sky and model or ("a point of %g Jy at the phase centre"):format(args.flux))

local solution, info = rille.gains.solve(vis, model, {
  directions = args.sky and not args.patches and "merged" or nil,
  mode = args.mode ~= "" and args.mode or nil,
  solint = args.solint,
  nchan = args.nchan > 0 and args.nchan or nil,
  phase_only = args.phase_only,
  min_uv = args.min_uv,
  correlations = args.correlations,
})
print(info)
if info.reason == "no data" then
  error(args.data .. " has no sample with all its products usable; try correlations=parallel", 0)
end
solution = solution:reference(name_or_number(args.reference), { polarisations = "first" })
print(solution)

local residual = solution:subtract(vis, model)

--- The weighted rms of the cross-correlations that have gains.
---@param data rille.Array
---@return number
local function rms(data)
  local crosses = rille.ne(vis.antenna1, vis.antenna2):reshape { -1, 1, 1 }
  local usable = crosses & ~residual.flag & rille.isfinite(vis.data * (vis.weight or 1))
  local weight = rille.where(usable, vis.weight or 1, 0)
  return math.sqrt(rille.where(usable, weight * data:abs() ^ 2, 0):sum() / weight:sum())
end
print(("rms of the data %.4g, and of the residual %.4g"):format(rms(vis.data), rms(residual.data)))

local stem = args.data:match("([^/]*)/*$"):gsub("%.[^.]*$", "")
local is_single = #solution.directions == 1
local outputs = {
  { "-solutions.h5", solution },
  { "-gains.png", solution:plot() },
  is_single and { "-corrected.uvfits", solution:apply(vis) } or { "-residual.uvfits", residual },
}
for _, output in ipairs(outputs) do
  output[2]:save(stem .. output[1])
  print("wrote " .. stem .. output[1])
end
