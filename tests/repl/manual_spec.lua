local catalogue = require "rille.help.catalogue"
local examples = require "support.examples"
local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local public = require "rille.public"
local rille = require "rille"

local manual = catalogue.manual()

local function is_options(value)
  return type(value) == "table" and not getmetatable(value) and type(next(value)) == "string"
end

--- The options that a function lists when its example passes one that it does not know.
local function accepted_options(entry)
  local message
  examples.intercept(entry, function(f, ...)
    local arguments = { ... }
    local has_options = is_options(arguments[#arguments]) and #arguments >= #entry.parameters
    arguments[#arguments + (has_options and 0 or 1)] = { not_an_option = true }
    message = select(2, pcall(f, table.unpack(arguments)))
    return f(...)
  end)
  local names = {}
  for name in assert(tostring(message):match "%(options: (.*)%)", entry.name):gmatch "[%w_]+" do
    names[name] = true
  end
  return names
end

on_each_device("the example of", function(device)
  setup(examples.prepare)
  for _, block in ipairs(examples.blocks(device)) do
    it(block.name, function()
      assert.is_true(#block.example > 0)
      local value, claimed = examples.run(block)
      expect.near(claimed, value, 1e-5)
    end)
  end
end)

describe("the manual", function()
  setup(function()
    rille.use "cpu"
    examples.prepare()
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
      local holder, key = examples.holder_of(entry)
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
      local accepted = next(described) and not examples.needs_gpu(entry) and accepted_options(entry)
      -- Files have the options of their format alone.
      for option in pairs(accepted or {}) do
        assert.is_true(described[option], name .. ": " .. option)
      end
      if accepted and entry.page.name ~= "files" then assert.same(accepted, described, name) end
    end
  end)

  it("is what the reference pages say", function()
    local folder = files.quote(files.scratch "reference")
    local command = 'to=%s; %s --device cpu scripts/build/reference.lua "$to/pages" "$to/modules" '
      .. '&& diff -r docs/reference "$to/pages" && diff -r lua_bindings/api/modules "$to/modules"'
    assert.same({ "", 0 }, { files.run(command:format(folder, files.program)) })
  end)
end)
