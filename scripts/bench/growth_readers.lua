-- Every reader, for growth.lua. A case's `prepare` writes a file of `scale` times a usual size into
-- `folder`, and gives the call that reads it.
local radio, cases = rille.radio, {}

--- The file is named as the case is, and `write` makes it.
---@param name string
---@param read fun(path: string): any
---@param write fun(path: string, scale: integer)
local function add(name, read, write)
  cases[#cases + 1] = {
    name = "read." .. name,
    prepare = function(scale, folder)
      local path = folder .. "/" .. name:gsub("^[^.]*$", "a.%0")
      write(path, scale)
      return function() return read(path) end
    end,
  }
end

---@param shape integer[]
---@return rille.Array
local function noise(shape) return rille.random.normal(shape, { seed = 1 }) end

--- A writer of `usual` numbered lines for each unit of scale, below a heading.
---@param usual integer
---@param heading string with a place for their count, if it needs one
---@param line string with places for the line's number
---@return fun(path: string, scale: integer)
local function lines(usual, heading, line)
  return function(path, scale)
    local file <close> = assert(io.open(path, "w"))
    assert(file:write(heading:format(usual * scale)))
    for k = 1, usual * scale do
      assert(file:write(line:format(k, k)))
    end
  end
end

--- A writer of a table whose columns or rows grow.
---@param count fun(scale: integer): integer, integer its columns and rows
---@return fun(path: string, scale: integer)
local function columns(count)
  return function(path, scale)
    local named, width, rows = {}, count(scale)
    local values = noise { rows }
    for k = 1, width do
      named["x" .. k] = values
    end
    rille.save(path, named)
  end
end

---@param antennas integer
---@param steps integer
---@return rille.Visibilities
local function observe(antennas, steps)
  return radio.simulate {
    antennas = antennas,
    steps = steps,
    frequency = rille.linspace(1e8, 1.15e8, 16),
    products = { "XX", "YY" },
    centre = { ra = 1, dec = 0 },
  }
end

for ending in ("npy npz fits h5"):gmatch "%S+" do
  add(ending, rille.load, function(path, scale) rille.save(path, noise { 2000 * scale, 1000 }) end)
end
add("rows.fits", rille.load, columns(function(scale) return 10, 100000 * scale end))
add("columns.fits", rille.load, columns(function(scale) return 40 * scale, 20000 end))
add("datasets.h5", rille.load, columns(function(scale) return 1000 * scale, 10 end))
add("members.npz", rille.load, columns(function(scale) return 2000 * scale, 10 end))
add("rows.csv", rille.load, lines(100000, "name,x,y\n", "star %d,%d.25,-1.5e3\n"))
add(
  "columns.csv",
  rille.load,
  function(path, scale) rille.save(path, noise { 10, 5000 * scale }) end
)

add("header.fits", rille.load, function(path, scale)
  local header = {}
  for k = 1, 300 * scale do
    header["KEY" .. k] = "text"
  end
  rille.save(path, { 1 }, { header = header })
end)

for _, name in ipairs { "mtx", "sparse.mtx.gz" } do
  add(name, rille.sparse.read, function(path, scale)
    local matrix = rille.sparse.reservoir { 12, 12, 10 * scale }
    matrix:save(path)
  end)
end

local read_texture = rille.crystal.read_texture
add("tex", read_texture, lines(50000, "a\nb\nc\nB %d\n", "10.123456 20.123456 30.123456 %d\n"))
add("ang", read_texture, lines(50000, "# Phase 1\n", "1.12345 2.12345 3.12345 %d 0 900 0.9 1 1\n"))
add("ctf", read_texture, lines(50000, "Phase\tX\tEuler1\tEuler2\tEuler3\n", "1\t%d\t10\t20\t30\n"))

add("antennas.txt", radio.read_antennas, lines(1600, "", "a%d %d.5 -20.25 0.125\n"))
add(
  "skymodel",
  radio.read_sky,
  lines(
    10000,
    "format = Name, Type, Ra, Dec, I, ReferenceFrequency='150e6', SpectralIndex\n",
    "s%d, POINT, 08:13:36.0, +48.13.03, %d, , [-0.7, 0.1]\n"
  )
)
add("uvfits", radio.read, function(path, scale) observe(32, 40 * scale):save(path) end)

add("gains.h5", rille.gains.read, function(path, scale)
  local vis = observe(16, 50 * scale)
  local phases = noise { 50 * scale, 16, 16, 4, 2 }
  rille.gains.solution(vis, 2 * rille.exp(rille.i * phases), { solint = 1, nchan = 1 }):save(path)
end)

add("spectral.h5", rille.spectral.read, function(path, scale)
  local samples = { height = noise { 50 * scale, 50, 50 } }
  rille.spectral.build(samples):save(path)
end)

---@param path string
---@return rille.Visibilities
local function read_matrices(path)
  return radio.read_correlations {
    real = path,
    imag = path,
    antennas = noise { 128, 3 },
    frequency = 1e8,
    interval = 2,
  }
end
add(
  "correlations.fits",
  read_matrices,
  function(path, scale) rille.save(path, noise { 20 * scale, 128, 128 }) end
)

return cases
