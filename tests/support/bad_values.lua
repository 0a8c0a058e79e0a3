-- What a careless or unlucky script may pass. Each entry is {name, function that makes it}.
local core = require "rille.core"
local rille = require "rille"

local bad_values = {}

local function freed(object)
  local _ <close> = object
  return object
end

local function endless()
  local list = {}
  list[1] = list
  return list
end

local function compiled(texts, parameter)
  local list, globals = {}, { rille = rille, freed = freed, endless = endless, nan = rille.nan }
  setmetatable(globals, { __index = _G })
  for text in texts:gmatch "[^;\n]*[^;%s]" do
    text = text:match "%S.*"
    local code = ("local %s = ... return %s"):format(parameter or "_", text)
    list[#list + 1] = { text, assert(load(code, "=bad value", "t", globals)) }
  end
  return list
end

local anywhere = compiled [[
  nil; false; true; ""; "nonsense"; "%s\0\255"; ("long"):rep(2000); print; coroutine.create(print)
  io.stderr; rille.i; rille.crystal.copper; freed(rille.context "cpu")
  freed(rille.sparse.from_dense { { 1 } }); freed(rille.ones(2))
  0; -1; 0.5; 1e-300; nan; math.huge; -math.huge; 1e300; 1 << 31; 1 << 44
  math.maxinteger; math.mininteger
  {}; { {} }; { nonsense = 1 }; { "a", "b" }; { true, false }; { print, print }; { 1, nil, 3 }
  { 0, 0 }; { -1, -2 }; { 0.5, 1.5, 2.5 }; { nan, nan }; { -1e308, 1e308 }; { 1 << 44, 1 << 62 }
  endless(); { freed(rille.ones(2)) }
  rille.zeros(0); rille.zeros { 0, 1 << 44 }; rille.ones {}; rille.full(2, nan)
  rille.full(2, rille.i); rille.full(2, true); rille.ones { 1, 1, 1, 1, 1, 1, 1, 2 }]]

--- Of the right shape, or nearly.
local arrays = compiled(
  [[a * nan; a * math.huge; a * 1e300; a * 0; -1 * a; a + 0.5; a * rille.i; rille.gt(a, 0)
    a:expand_dims(); a:expand_dims { axis = -1 }; a:flatten(); a[{ { 1, 0 } }]; a[{ { 2 } }] ]],
  "a"
)

local visibilities = compiled(
  [[vis:with { data = vis.data * nan }; vis:with { flag = true }; vis:with { weight = -1 }
    vis:with { time = nan }; vis:with { time = 1e300 }; vis:with { uvw = false }
    vis:with { uvw = rille.full({ #vis.data, 3 }, nan) }
    vis:with { uvw = rille.full({ #vis.data, 3 }, 1e300) }
    vis:with { frequency = vis.frequency * 1e290 }; vis:with { site = false, centre = false }
    vis:with { antenna2 = vis.antenna1 }; vis:select { rows = { 1, 0 } }
    vis:select { channels = { 1, 0 } }]],
  "vis"
)

local function as_array(value)
  if not (core.kind(value) == "array" or core.kind(value) == "table" and value[1]) then return end
  local converts, array = pcall(rille.array, value)
  return converts and array.ndim > 0 and array
end

--- The values to try in place of a good one. Each function takes that good value.
function bad_values.in_place_of(good, takes_function)
  local list = { table.unpack(anywhere) }
  for _, entry in ipairs(as_array(good) and arrays or {}) do
    list[#list + 1] = { entry[1], function(value) return entry[2](as_array(value)) end }
  end
  for _, entry in ipairs(core.kind(good) == "visibilities" and visibilities or {}) do
    list[#list + 1] = entry
  end
  for _, entry in ipairs((takes_function or type(good) == "function") and anywhere or {}) do
    list[#list + 1] = { "a function that gives " .. entry[1], function() return entry[2] end }
  end
  return list
end

return bad_values
