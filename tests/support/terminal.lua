-- terminal(steps, settings) types at the prompt through a pseudo-terminal, and gives all that it
-- showed. Each step is {keys, text to wait for, ...}; the prompt is then left with Ctrl-D.
local assert = require "luassert"
local files = require "support.files"

local function step(action, text)
  return action .. " " .. text:gsub(".", function(byte) return ("%02x"):format(byte:byte()) end)
end

return function(steps, settings)
  local lines = { step("see", "rille> ") }
  for _, entry in ipairs(steps) do
    for k, text in ipairs(entry) do
      lines[#lines + 1] = step(k == 1 and "send" or "see", text)
    end
  end
  lines[#lines + 1] = step("send", "\4")
  local output, status = files.run(
    ("env %s %s %s expect %s %s %s"):format(
      "-u NO_COLOR -u COLORTERM -u TMUX -u STY -u TERM_PROGRAM -u LC_TERMINAL",
      "TERM=xterm INPUTRC=/dev/null RILLE_DEVICE=cpu RILLE_HISTORY= RILLE_GRAPHICS=",
      settings or "",
      "tests/support/terminal.exp",
      files.quote(files.write("steps.txt", table.concat(lines, "\n") .. "\n")),
      files.program
    )
  )
  assert.equal(0, status, output)
  return output
end
