-- What help says of each function, against what the function does in its own example.
local catalogue = require "rille.help.catalogue"
local core = require "rille.core"
local examples = require "support.examples"
local expect = require "support.expect"
local rille = require "rille"

local function help_of(entry)
  local lines, real_print = {}, _G.print
  local _ <close> = setmetatable({}, { __close = function() _G.print = real_print end })
  _G.print = function(line) lines[#lines + 1] = line end
  require("rille.help").explain(entry, entry.name)
  return (table.concat(lines, "\n"):gsub("\27%[[%d;]*m", ""))
end

--- Calls `visit` with each entry, and the arguments and results of the call in its example.
local function each_call(visit)
  for _, entry in ipairs(examples.blocks "cpu") do
    local arguments, results
    -- A sweep cannot send the stand-in for the one function that is called within a point.
    if entry.signature and entry.name ~= "rille.worker" then
      examples.intercept(entry, function(f, ...)
        arguments, results = table.pack(...), table.pack(f(...))
        visit(entry, arguments, results)
        return table.unpack(results, 1, results.n)
      end)
      assert.is_table(results, entry.name .. " is not called by its example")
    end
  end
end

local lua_types = { integer = "number" }

local function has_type(value, declared)
  if declared == "rille.Position|rille.PositionArray" then
    return has_type(value, "rille.Position") or has_type(value, "rille.PositionArray")
  end
  if declared:find "^rille%.Position" then declared = catalogue.spell_out(declared) end
  if declared:find "^fun%(" then declared = "function" end
  if declared == "any" or value == nil then
    return declared == "any" or declared:find "%?$" ~= nil
  end
  local class = catalogue.manual().classes[declared]
  if class and core.kind(value) == "table" and catalogue.field(class, "converged") then
    for _, field in ipairs(catalogue.fields(class)) do -- a record may be a plain table
      if not field.optional and value[field.name] == nil then return false end
    end
    return true
  end
  if class and class.text ~= "" then return catalogue.class_of(value) == class end
  if class or declared:find "^table" or declared:find "%[%]$" then return type(value) == "table" end
  if declared == "function" and type(value) == "table" then
    return getmetatable(value).__call ~= nil
  end
  declared = declared:gsub("%?$", "")
  return type(value) == (lua_types[declared] or declared)
end

describe("help", function()
  setup(function()
    rille.use "cpu"
    examples.prepare()
  end)

  it("lists each result by a name", function()
    for name, entry in pairs(catalogue.manual().entries) do
      local section = help_of(entry):match "\nResults(\n.*)"
      assert.equal(#entry.results > 0, section ~= nil, name)
      for _, result in ipairs(entry.results) do
        assert.is_true(result.name:find "^[%a_.]+$" ~= nil, name .. " has a result with no name")
        assert.matches("\n  " .. result.name .. " ", section, 1, true)
      end
    end
  end)

  it("has the results that each function gives, with their types", function()
    local wrong = {}
    each_call(function(entry, _, results)
      local last = entry.results[#entry.results]
      -- What follows an iterator is for the `for` loop, not for the reader.
      local count = last and last.name == "iterator" and 1 or math.max(results.n, #entry.results)
      for k = 1, count do
        local declared = entry.results[k] or last and last.name == "..." and last
        if
          not (
            declared and has_type(results[k], declared.type) or not declared and results[k] == nil
          )
        then
          wrong[#wrong + 1] = ("%s: result %d is %s"):format(entry.name, k, core.kind(results[k]))
        end
      end
    end)
    assert.equal("", table.concat(wrong, "\n"))
  end)

  it("shows only methods that do what their functions do", function()
    local tried = 0
    each_call(function(entry, arguments, results)
      local form = help_of(entry):match "^[^\n]*, or ([^\n]*)"
      if not form then return end
      local names = { figure = rille.plot.figure() }
      for k, parameter in ipairs(entry.parameters) do
        names[parameter.name] = arguments[k]
      end
      local owner = form:match "^[%w_]+"
      if owner ~= "figure" then names[owner] = rille.array(names[owner]) end
      local given = assert(load("return " .. form, "=" .. form, "t", names))()
      if owner == "figure" then
        assert.equal(names.figure, given, form)
      else
        expect.near(results[1], given, 1e-14, form)
      end
      tried = tried + 1
    end)
    assert.is_true(tried > 100)
  end)
end)
