local files = require "support.files"
local terminal = require "support.terminal"

local ready = "rille> "

local function pasted(text) return "\27[200~" .. text .. "\27[201~\r" end

describe("the prompt on a terminal", function()
  if select(2, files.run "command -v expect") ~= 0 then return pending "needs expect" end

  it("outlives Ctrl-C that is pressed again and again in a call that does not notice", function()
    -- Closing the pipe waits for the shell that sends the signals.
    local presses = "for k in 1 2 3; do sleep 0.2; kill -INT $PPID; done; sleep 0.2"
    local wait = ("io.popen(%q):close()"):format(presses)
    -- The prompt collects garbage between inputs, so a finaliser waits there.
    local deaf = ("setmetatable({}, { __gc = function() %s end })"):format(wait)
    terminal {
      { ("kept = 42 %s\r"):format(wait), "Ctrl-\\ quits", ready },
      { ("do local _ = %s end\r"):format(deaf), ready },
      { "kept + 100\r", "142", ready },
    }
  end)

  it(
    "continues lines, and keeps its variables through Ctrl-C",
    function()
      terminal {
        { "local kept = 6 *\r", "...> " },
        { "7\r", ready },
        { "half a line", "half a line" },
        { "\3", ready },
        { "if true then\r", "...> " },
        { "\3", ready },
        { "print('go' .. 'ing') while true do end\r", "going" },
        { "\3", "interrupted", ready },
        { "kept + 100\r", "142", ready },
      }
    end
  )

  it(
    "shows a long call's progress, and stops it",
    function()
      terminal {
        { "vis = rille.radio.simulate{antennas = 300}\r", ready },
        { "rille.imaging.dirty(vis, {size = 1024, pixel = 1e-4, method = 'direct'})\r", " left" },
        { "\3", "interrupted", ready },
        { "#vis.data\r", "44850", ready },
      }
    end
  )

  it("shows the progress of a user's loop, and a slow line's time", function()
    local output = terminal {
      {
        "for _ in rille.progress(8, {label = 'n' .. 'ap'}) do os.execute 'sleep 0.2' end\r",
        "nap",
        " s)",
        ready,
      },
    }
    assert.matches("%d+ ?%%.* left", output)
  end)

  it(
    "runs a pasted block as one, tabs and all",
    function()
      terminal {
        {
          pasted "local function f(x)\n\treturn 2 * x\nend\n\n-- ok\nlocal y = f(600)\ny + 34\n",
          "1234",
          ready,
        },
        { "f(y)\r", "2400", ready },
      }
    end
  )

  it("remembers and searches earlier input", function()
    local history = "RILLE_HISTORY=" .. files.quote(files.scratch "history")
    terminal(
      { { "(111 +\r", "...> " }, { "1000) * 2\r", "2222", ready }, { "7 * 11\r", "77", ready } },
      history
    )
    terminal({ { "\27[A\r", "77", ready }, { "\018111\r", "2222", ready } }, history)
  end)

  it("keeps entries of several lines whole when it trims a long history", function()
    local path = files.write("long_history", ("#1\n1 + 1\n"):rep(6000) .. "#2\n(600 +\n66) * 2\n")
    local history = "RILLE_HISTORY=" .. files.quote(path)
    terminal({}, history)
    assert.equal(5000, select(2, files.read(path):gsub("#%d+\n", "")))
    terminal({ { "\27[A\r", "1332", ready } }, history)
  end)

  it("wraps at the window's new width, whenever that changes", function()
    local home, up = "\1", "\27[A" -- the cursor goes up only on a line that has wrapped
    terminal {
      { "os.execute 'stty cols 30'\r", "exit", ready },
      { ("x"):rep(25) .. "z", "z" },
      { home, up },
      { "\3", "\n", ready },
      { "kept = io.popen 'sleep 0.3; stty cols 20; echo DONE | tr A-Z a-z >&2'\r", "done" },
      { ("x"):rep(15) .. "z", "z" },
      { home, up },
      { "\3", "\n", ready },
    }
  end)

  it("hands back the terminal at Ctrl-Z, and then takes up the line again", function()
    local paste_off, paste_on = "\27[?2004l", "\27[?2004h"
    terminal {
      { "6 * ", "6 * " },
      { "\26", paste_off, paste_on, "6 * " },
      { "111\r", "666", ready },
    }
  end)

  it(
    "leaves the terminal usable when it is terminated",
    function()
      terminal {
        { ("os.execute(%q)\r"):format(files.program .. "; stty -a"), "for help", ready },
        { "kept = io.popen 'sleep 0.3; kill $PPID'\r", " icanon", " echo ", ready },
      }
    end
  )

  it("indents with Tab in vi mode too", function()
    local settings = "INPUTRC=" .. files.quote(files.write("inputrc", "set editing-mode vi\n"))
    terminal({ { "#[[x\r", "...> " }, { "\t]] * 111\r", "444", ready } }, settings)
  end)

  it("completes names, methods, options, choices and files", function()
    local path = files.write("a long name.csv", "12345\n")
    terminal {
      { "samples = ril\t.linsp\t(0, 1, 4, {endp\tfalse, dty\t'float3\t})\r", ready },
      { "sampl\t:argma\t() .. samples.dty\t\r", "4float32", ready },
      { "rille.load('" .. path:sub(1, -12) .. "\t)\r", "12345", ready },
    }
  end)

  it("uses colour, unless NO_COLOR is set", function()
    local steps =
      { { "rille.ones(2)\r", "float64", ready }, { "error('o' .. 'ops')\r", "oops", ready } }
    assert.matches("\27%[31m", terminal(steps))
    assert.is_nil(terminal(steps, "NO_COLOR=1"):match "\27%[[%d;]*m")
  end)

  local draw, question = "rille.plot.line{1, 3, 2}\r", "\27[c"

  it("draws by the protocol that the terminal offers, and keeps keys typed meanwhile", function()
    local kitty = "\27_Gi=31;OK\27\\6 * \27[?62c"
    terminal { { draw, question }, { kitty, "\27_Ga=T,f=100", ready }, { "111\r", "666", ready } }
    terminal { { draw, question }, { "\27[?62;4;22c", "\27P", "\27\\", ready } }
    terminal({ { draw, "\27]1337;File=inline=1", ready } }, "LC_TERMINAL=iTerm2")
  end)

  it(
    "keeps keys typed during its question ahead of those that wait at the next prompt",
    function()
      terminal {
        { "rille.plot.line{1, 3, 2}:show() os.execute 'sleep 0.5'\r", question },
        { "6 * \27[?62;4c", "\27P", "\27\\" },
        { "111\r", "666\r\n", ready },
      }
    end
  )

  it("draws in half-blocks anywhere else", function()
    terminal { { draw, question }, { "\27[?1;2c", "38;5;", "▀", ready } }
    terminal({ { draw, "38;2;0;114;178", ready } }, "COLORTERM=truecolor TMUX=1")
  end)
end)
