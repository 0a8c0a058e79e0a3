-- No public function or method drops an argument in silence.
local examples = require "support.examples"
local expect = require "support.expect"
local rille = require "rille"

--- The first call that an entry's example makes, with its arguments filled up with nil to as many
--- as are described, and then one more. Gives whether that was accepted, and else the message.
local function call_with(entry, surplus)
  local outcome
  local count = #entry.parameters + (entry.name:find ":" and 1 or 0)
  examples.intercept(entry, function(f, ...)
    local arguments = table.pack(...)
    local place = math.max(count, entry.signature:find "%.%.%." and arguments.n or 0) + 1
    arguments[place] = surplus
    outcome = { pcall(f, table.unpack(arguments, 1, place)) }
    return f(...)
  end)
  return outcome[1], outcome[2]
end

describe("a surplus argument", function()
  setup(function()
    rille.use "cpu"
    examples.prepare()
  end)

  for _, entry in ipairs(examples.blocks "cpu") do
    -- The arguments of a fused function are the user's own affair.
    if entry.signature and entry.name ~= "Fused:into" then
      it("is refused by " .. entry.name, function()
        local accepted, message = call_with(entry, { indexing = "ij" })
        assert.is_false(accepted)
        assert.matches(": " .. entry.name:match "[%w_]+$" .. ": ", message, 1, true)
      end)
    end
  end

  it("is refused by objects that are called, and by traced values", function()
    local loop = rille.thermal.integrator(function(q, q0) return 1 / (q0 ^ 2 + q ^ 2 + 1) end)
    expect.failure("at most 1 argument, not 2", loop, { k = 1, T = 1 }, { tolerance = 1e-3 })
    expect.failure("at most 2 arguments, not 3", rille.thermal.regulator "exp", 1, 1, 1)
    local cast = rille.fuse(function(x) return x:astype("int32", "round") end)
    expect.failure("at most 1 argument, not 2", cast, rille.ones(2))
  end)

  it("is refused after options that come early", function()
    expect.failure("not both", rille.clip, { 1 }, { lo = 0 }, 2)
    expect.failure("must be a finite number", rille.arange, 3, { dtype = "int32" }, 2)
    expect.failure("a table of options", rille.plot.line, { 1, 2 }, { label = "a" }, 1)
  end)

  it("is not nil, nor the record of a nested call", function()
    local function solve() return rille.linalg.lstsq({ { 2, 0 }, { 0, 2 } }, { 2, 4 }) end
    expect.near(5, rille.linalg.dot({ 1, 2 }, solve()), 1e-12)
    expect.near({ 1, 4 }, rille.square(solve()), 1e-12)
    expect.equal({ 1, 2 }, rille.flatten({ 1, 2 }, nil))
    expect.failure("parentheses", rille.flatten, rille.linalg.eigh { { 1 } })
  end)

  it("is not the error with which an object is closed", function()
    local A = rille.sparse.from_dense { { 1 } }
    expect.failure("the cause", function()
      local _ <close> = A
      error "the cause"
    end)
    assert.matches("freed", tostring(A))
  end)
end)
