-- Running the examples of the manual, and watching the calls that they make.
local catalogue = require "rille.help.catalogue"
local core = require "rille.core"
local files = require "support.files"
local fits = require "support.fits"
local lfs = require "lfs"
local public = require "rille.public"
local rille = require "rille"

local examples = {}

--- The functions and classes that have an example which can run on a device.
function examples.blocks(device)
  local blocks = {}
  for _, page in ipairs(catalogue.manual().pages) do
    for _, block in ipairs(page.blocks) do
      local can_run = device ~= "cpu" or not examples.needs_gpu(block)
      blocks[#blocks + 1] = can_run and (block.signature or block.example[1]) and block or nil
    end
  end
  return blocks
end

function examples.needs_gpu(block) return table.concat(block.example):find '"cuda"' ~= nil end

--- Writes the files that examples name, and loads the classes that come on first use.
function examples.prepare()
  files.write("antennas.txt", "a 0 0 0\nb 5 0 0\nc 0 7 0\n")
  files.write("model.skymodel", "a, POINT, 0, 0, 2\n")
  rille.save(files.scratch "real.fits", rille.ones { 3, 3 })
  rille.save(files.scratch "imag.fits", rille.zeros { 3, 3 })
  local made = fits.groups {
    axes = { { "COMPLEX", 3 }, { "STOKES", 1, -5 }, { "FREQ", 1, 1e8 }, { "RA", 1 }, { "DEC", 1 } },
    parameters = { "UU", "VV", "WW", "DATE", "BASELINE" },
    rows = { { 1e-7, 0, 0, 2450000.5, 258, 1, 0, 1 } },
  }
  assert(os.rename(made, files.scratch "observation.uvfits"))
  for name in pairs(package.preload) do
    if name:find "^rille%." and not name:find "^rille%.repl" then require(name) end
  end
end

--- Calls f in the scratch folder and in silence.
function examples.aside(f)
  local folder, stdout, real_print = lfs.currentdir(), io.stdout, _G.print
  local sink <close> = assert(io.open("/dev/null", "w"))
  rawset(io, "stdout", sink)
  _G.print = function() end
  assert(lfs.chdir(files.scratch ""))
  local ran, first, second = pcall(f)
  assert(lfs.chdir(folder))
  rawset(io, "stdout", stdout)
  _G.print = real_print
  if not ran then error(first, 0) end
  return first, second
end

--- Gives an example's value, and the one that it claims.
function examples.run(block)
  local code = table.concat(block.example, "\n"):gsub("([^\n]*) %-%-> (.*)$", "return (%1), %2")
  local globals = setmetatable({ rille = rille }, { __index = _G })
  return examples.aside(assert(load(code, "=example", "t", globals)))
end

--- The table that holds an entry's function, and its key there.
function examples.holder_of(entry)
  local class, key = entry.name:match "^(%a+):(.*)$"
  if class == "Array" then return core.array_methods, key end
  if class then return public.kinds[class:gsub("(%l)(%u)", "%1_%2"):lower()], key end
  return rille[entry.name:match "^rille%.(%a+)%."] or rille, entry.name:match "[^.]+$"
end

--- Runs an entry's example, in which `stand_in(f, ...)` takes the place of its first call of f.
function examples.intercept(entry, stand_in)
  local holder, key = examples.holder_of(entry)
  local is_of_arrays = entry.method and entry.page.name ~= "plot"
  local holders = { holder, is_of_arrays and core.array_methods or nil }
  local original, method = holder[key], core.array_methods[key]
  local function restore() holder[key], core.array_methods[key] = original, method end
  for _, own in ipairs(holders) do
    own[key] = function(...)
      restore()
      return stand_in(original, ...)
    end
  end
  local _ <close> = setmetatable({}, { __close = restore })
  return examples.run(entry)
end

return examples
