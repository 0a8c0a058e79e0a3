local files = require "support.files"
local on_each_device = require "support.devices"

local function piped(text, device)
  local input = files.quote(files.write("input.txt", text))
  return (files.run(("%s --device %s < %s"):format(files.program, device or "cpu", input)))
end

describe("the prompt", function()
  it("keeps top-level locals, shared with closures and apart from globals", function()
    local input =
      "local n <const>, m = 1\nlocal function next_n() n = n + 1 end\nnext_n()\nn, m, _G.n\n"
    assert.equal("2\tnil\tnil\n", piped(input))
    assert.equal("nil\n", piped "do local inner = 1 end\ninner\n")
    assert.equal("local x = 1\n", piped "s = 'local x = 1' -- local y\nprint(s)\n")
  end)

  it(
    "holds the last result in _",
    function() assert.equal("6\n7\n7\n", piped "2 * 3\n_ + 1\nx = 1\n_\n") end
  )

  it("explains names, values and modules, and searches for other words", function()
    assert.matches("plot +Figures for the terminal", piped "?")
    assert.matches(
      "endpoint +whether last is one of them %(boolean; default true%)",
      piped "?linspace"
    )
    assert.matches(
      "rille.mean(a, opts), or a:mean(opts)",
      piped "a = rille.ones(2)\n?a:mean",
      1,
      true
    )
    assert.matches("Visibilities:average", piped "vis = rille.radio.simulate()\n?vis", 1, true)
    assert.matches("rille.linalg.lstsq", piped "?least squares", 1, true)
    assert.matches("did you mean 'linspace'", piped "?linspce")
    assert.equal(piped "?rille.fft.fft", piped "rille.help(rille.fft.fft)")
  end)

  it(
    "answers the words of other prompts, unless they are variables",
    function() assert.equal("Ctrl-D leaves.\n3\n", piped "quit()\nquit = 3\nquit\n") end
  )

  it(
    "looks a name up without running the user's __index",
    function()
      assert.not_matches(
        "ran",
        piped "t = setmetatable({}, { __index = function() print 'ran' end })\n?t.xyzzy.b"
      )
    end
  )
end)

on_each_device("the prompt", function(device)
  it("pins no memory in old results or in errors", function()
    local input = [[
      rille.zeros(1e6)
      1
      do local big = rille.zeros(1e6) big:reshape(7) end
      print("live", rille.use():memory().live)
    ]]
    assert.matches("live\t0\n$", piped(input, device))
  end)

  it("prints a few elements of an array too large to fetch", function()
    local output = piped("rille.arange(1e6):broadcast_to{1e6, 1e6}", device)
    assert.matches("^1000000x1000000 float64 on " .. device, output)
    assert.is_true(#output < 1500)
  end)

  it("hints once at a loop that reads a GPU element by element", function()
    local output = piped("a = rille.ones(9)\nfor _ = 1, 30000 do x = a[1] end", device)
    assert.equal(device == "cpu" and 0 or 1, select(2, output:gsub("totable", "")))
  end)
end)
