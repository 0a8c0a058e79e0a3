-- What people bring from Python gets a hint, and masks that are joined as booleans a warning.
local files = require "support.files"

local function typed(text)
  local input = files.quote(files.write("input.txt", text .. "\n"))
  return (files.run(("%s --device cpu < %s"):format(files.program, input)))
end

describe("Python's habits at the prompt", function()
  for input, hint in pairs {
    ["2 ** 3"] = "x ^ 2",
    ["if 1 != 2 then end"] = "x ~= y",
    ["x[1:3]"] = "x[{{1, 3}}]",
    ["x[:, 1]"] = "x[{{1, 3}}]",
    ["rille.sum(x, axis=1)"] = "{ axis = ... }",
    ["a @ b"] = "matmul",
    ["x += 1"] = "x = x + 1",
    ["import numpy"] = "require",
    ["np.zeros(3)"] = "rille.linspace",
  } do
    it("get one line for " .. input, function()
      local output = typed(input)
      assert.matches(hint, output, 1, true)
      assert.matches("^[^\n]*\n$", output)
    end)
  end

  it("are not seen in sound Lua, nor in a statement that has yet to end", function()
    assert.equal("1\n", typed "local np = { x = 1 }\nnp.x")
    assert.equal("**\ntrue\n", typed "pcall(function()\nlocal axis = '**'\nprint(axis) end)")
    assert.equal("3\n", typed "t = { a = 3 }\nt[('A'):lower(\n)]")
    assert.equal("3\n", typed "t, s = { a = 3 }, 'A'\nt[s:lower\n()]")
  end)
end)

describe("`and` and `or` between masks", function()
  local start = "local a = rille.arange(3)\nlocal m, n = a:gt(1), rille.lt(a, 3)\n"
  local function in_script(text)
    local path = files.quote(files.write("masks.lua", text))
    return (files.run(("%s --device cpu %s"):format(files.program, path)))
  end

  for _, run in ipairs { typed, in_script } do
    for text, symbol in pairs {
      ["x = a[m and n]"] = "&",
      ["t = {}\nt.m = a:gt(1)\nx = t.m and n"] = "&",
      ["x = (m & n) or (a:gt(2))"] = "|",
      ["x = m or n"] = "|",
      ["x = a:gt(1) and rille.lt(a, 3)"] = "&",
    } do
      it("warn in " .. text, function()
        assert.matches("^warning: [^\n]*write a " .. symbol .. " b\n$", run(start .. text))
      end)
    end

    it("have a like warning for a condition", function()
      assert.matches("^warning: [^\n]*mask:any", run(start .. "if a:gt(9) then end"))
    end)

    it("leave choices, and tests for nil, alone", function()
      local sound = "x = true and m or n\nx = m and m:any()\nx = m:any() and n:all()\n"
        .. "x = rille.any(m) and (n):all()\n"
      assert.equal("", run(start .. sound .. "m = false\nx = m or n"))
    end)
  end
end)
