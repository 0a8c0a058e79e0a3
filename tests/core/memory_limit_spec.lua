local files = require "support.files"
local rille = require "rille"

describe("the CPU's memory limit", function()
  local trees = 0

  --- The limit of a process with these lines in /proc/self/cgroup, and these files of cgroups.
  local function limit_in(groups, limits)
    trees = trees + 1
    local function put(path, text)
      path = ("tree%d/%s"):format(trees, path)
      rille.mkdir(files.scratch(path:match "(.*)/"))
      files.write(path, text .. "\n")
    end
    put("proc/self/cgroup", groups)
    for path, text in pairs(limits) do
      put("sys/fs/cgroup/" .. path, text)
    end
    local program, root = files.build .. "/bin/test_cgroup", files.scratch("tree" .. trees)
    return math.tointeger(tonumber((files.run(files.quote(program) .. " " .. files.quote(root)))))
  end

  local function with_variable(size, code)
    local command = "RILLE_MEMORY=%s %s --device cpu -e %s"
    return files.run(command:format(files.quote(size), files.program, files.quote(code)))
  end

  it("is the least of the job's cgroup and its ancestors", function()
    local version2 = {
      ["jobs/memory.max"] = "9000",
      ["jobs/7/memory.max"] = "5000",
      ["jobs/7/step/memory.max"] = "max",
      ["jobs/8/memory.max"] = "1000",
    }
    assert.equal(5000, limit_in("0::/jobs/7/step", version2))
    assert.equal(math.maxinteger, limit_in("0::/", version2))
    local version1 = {
      ["memory/memory.limit_in_bytes"] = "9223372036854771712",
      ["memory/jobs/7/memory.limit_in_bytes"] = "3000",
      ["memory/other/memory.limit_in_bytes"] = "1000",
    }
    assert.equal(3000, limit_in("5:cpu,cpuacct:/other\n4:memory:/jobs/7/step\n0::/", version1))
  end)

  it("is a container's, whose group is the top of the mount", function()
    assert.equal(7000, limit_in("0::/", { ["memory.max"] = "7000" }))
    assert.equal(7000, limit_in("4:memory:/pod/1", { ["memory/memory.limit_in_bytes"] = "7000" }))
  end)

  it("follows RILLE_MEMORY", function()
    for size, bytes in pairs { ["64M"] = 1 << 26, ["0.25 GiB"] = 1 << 28, ["5e7"] = 50000000 } do
      assert.equal(bytes .. "\n", (with_variable(size, "print(rille.use():memory().limit)")))
    end
    assert.matches("does not fit on cpu", (with_variable("64M", "rille.zeros(1 << 24)")))
    for _, size in ipairs { "plenty", "0", "-1G", "8 GBit", "nan" } do
      assert.matches("RILLE_MEMORY is", (with_variable(size, "rille.zeros(1)")))
    end
  end)
end)
