local catalogue = require "rille.help.catalogue"
local expect = require "support.expect"
local files = require "support.files"
local fits = require "support.fits"
local lfs = require "lfs"
local on_each_device = require "support.devices"
local public = require "rille.public"
local rille = require "rille"

local manual = catalogue.manual()

local function each_block(visit)
  for _, page in ipairs(manual.pages) do
    for _, block in ipairs(page.blocks) do
      visit(block)
    end
  end
end

--- The files that examples name.
local function make_inputs()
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
end

--- Runs an example in the scratch folder and in silence. Gives its value and the one it claims.
local function run(example)
  local code = table.concat(example, "\n"):gsub("([^\n]*) %-%-> (.*)$", "return (%1), %2")
  local chunk =
    assert(load(code, "=example", "t", setmetatable({ rille = rille }, { __index = _G })))
  local folder, stdout, real_print = lfs.currentdir(), io.stdout, _G.print
  local sink <close> = assert(io.open("/dev/null", "w"))
  rawset(io, "stdout", sink)
  _G.print = function() end
  assert(lfs.chdir(files.scratch ""))
  local ran, value, claimed = pcall(chunk)
  assert(lfs.chdir(folder))
  rawset(io, "stdout", stdout)
  _G.print = real_print
  assert(ran, value)
  return value, claimed
end

local function is_options(value)
  return type(value) == "table" and not getmetatable(value) and type(next(value)) == "string"
end

--- The table that holds an entry's function, and its key there.
local function holder_of(entry)
  local class, key = entry.name:match "^(%a+):(.*)$"
  if class then return public.kinds[class:gsub("(%l)(%u)", "%1_%2"):lower()], key end
  return rille[entry.name:match "^rille%.(%a+)%."] or rille, entry.name:match "[^.]+$"
end

--- The options that a function lists when its example passes one that it does not know.
local function accepted_options(entry)
  local holder, key = holder_of(entry)
  local original, message = holder[key], nil
  holder[key] = function(...)
    local arguments = { ... }
    local has_options = is_options(arguments[#arguments]) and #arguments >= #entry.parameters
    arguments[#arguments + (has_options and 0 or 1)] = { not_an_option = true }
    message = message or select(2, pcall(original, table.unpack(arguments)))
    return original(...)
  end
  local methods = require("rille.core").array_methods
  local method = methods[key]
  methods[key] = entry.method and entry.page.name ~= "plot" and holder[key] or method
  local ran, fault = pcall(run, entry.example)
  methods[key] = method
  holder[key] = original
  assert(ran, fault)
  local names = {}
  for name in assert(tostring(message):match "%(options: (.*)%)", entry.name):gmatch "[%w_]+" do
    names[name] = true
  end
  return names
end

local function needs_gpu(block) return table.concat(block.example):find '"cuda"' end

on_each_device("the example of", function(device)
  setup(make_inputs)
  each_block(function(block)
    if not (block.signature or block.example[1]) or (needs_gpu(block) and device == "cpu") then
      return
    end
    it(block.name, function()
      assert.is_true(#block.example > 0)
      local value, claimed = run(block.example)
      expect.near(claimed, value, 1e-5)
    end)
  end)
end)

describe("the manual", function()
  setup(function()
    rille.use "cpu"
    make_inputs()
    rille.plot.figure()
    rille.thermal.integrator(print)
    rille.thermal.quark_meson()
    rille.spectral.build { a = { 1 } }
    rille.crystal.taylor(rille.crystal.random_texture(1), { L = rille.zeros { 3, 3 }, dt = { 1 } })
    rille.gains.solve(rille.radio.simulate(), 1)
    rille.imaging.clean(rille.radio.simulate(), { size = 8, pixel = 0.01, max_cycles = 0 })
    rille.sweep({ x = 1 }, function() end)
  end)

  it("describes every public function and method", function()
    local function check(name, holder)
      for key, member in pairs(holder) do
        if type(member) == "table" then check(name .. "." .. key, member) end
        if type(member) == "function" then
          local entry = assert(catalogue.entry_of(member), name .. "." .. key .. " is undocumented")
          assert.matches("%.$", (entry.text:gsub("%s+$", "")))
        end
      end
    end
    check("rille", rille)
    check("kinds", public.kinds)
  end)

  it("describes nothing that is not there", function()
    for name, entry in pairs(manual.entries) do
      local holder, key = holder_of(entry)
      assert.is_function(holder[key], name)
    end
  end)

  it("gives the options that each function takes, with their defaults", function()
    for name, entry in pairs(manual.entries) do
      local described = {}
      for _, option in ipairs(catalogue.options(entry)) do
        described[option.name] = true
        assert.equal(option.optional, option.default ~= nil, name .. ": " .. option.name)
      end
      local accepted = next(described) and not needs_gpu(entry) and accepted_options(entry)
      -- Files have the options of their format alone.
      for option in pairs(accepted or {}) do
        assert.is_true(described[option], name .. ": " .. option)
      end
      if accepted and entry.page.name ~= "files" then assert.same(accepted, described, name) end
    end
  end)

  it("is what the reference pages say", function()
    local folder = files.quote(files.scratch "reference")
    local command = "%s --device cpu scripts/build/reference.lua %s && diff -r docs/reference %s"
    assert.same({ "", 0 }, { files.run(command:format(files.program, folder, folder)) })
  end)
end)
