-- What an earlier release stored must open, whole, in every later one. tests/data has a folder for
-- each release, with one file of each format and a script that checks all that they hold.
local files = require "support.files"

describe("the files of release 1.0.0", function()
  if not files.has_casacore then return pending "open with all their content (needs casacore)" end
  it("open with all their content", function()
    local output, status = files.run(files.program .. " tests/data/1.0.0/reopen.lua")
    assert.same({ "544 checks passed\n", 0 }, { output, status })
  end)
end)
