-- The benchmarks' JSON: writing it, reading it back, and comparing two runs.
local records = {}

---@class rille.BenchmarkRecord
---@field name string
---@field seconds number
---@field baseline_seconds? number
---@field error number
---@field peak_bytes? integer
---@field device string its model

local slack = 1.1

---@param path string
---@param list rille.BenchmarkRecord[]
function records.write(path, list)
  local form = '{"name": %q, "seconds": %.6g, "baseline_seconds": %s, "error": %.3g, '
    .. '"peak_bytes": %d, "device": %q}'
  local lines = {}
  for k, r in ipairs(list) do
    lines[k] =
      form:format(r.name, r.seconds, r.baseline_seconds or "null", r.error, r.peak_bytes, r.device)
  end
  local file <close> = assert(io.open(path, "w"))
  assert(file:write("[\n  ", table.concat(lines, ",\n  "), "\n]\n"))
end

--- The fields may be in any order and layout, as a tool for JSON leaves them.
---@param text string
---@return rille.BenchmarkRecord[]
function records.parse(text)
  local list = {}
  for object in text:gmatch "%b{}" do
    local function field(name, pattern)
      return object:match(('"%s"%%s*:%%s*'):format(name) .. pattern)
    end
    local function number(name) return tonumber(field(name, "([^,}]+)") or "") end
    local record = { name = field("name", '"(.-)"'), device = field("device", '"(.-)"') }
    record.seconds, record.error = number "seconds", number "error"
    if not (record.name and record.device and record.error and (record.seconds or 0) > 0) then
      error("this is not a benchmark's record: " .. object, 0)
    end
    list[#list + 1] = record
  end
  return list
end

---@param path string
---@return rille.BenchmarkRecord[]
function records.read(path)
  local file <close>, cause = io.open(path)
  local list = records.parse(file and file:read "a" or error(cause or path .. " is not a file", 0))
  return #list > 0 and list or error(path .. " holds no benchmark's record", 0)
end

--- Prints those that have slowed, and those with nothing to compare with. Gives the count of the
--- first kind.
---@param earlier rille.BenchmarkRecord[]
---@param now rille.BenchmarkRecord[]
---@return integer
function records.compare(earlier, now)
  local before, compared, slowed = {}, 0, 0
  for _, record in ipairs(earlier) do
    before[record.name] = record
  end
  print()
  for _, record in ipairs(now) do
    local old = before[record.name]
    if not old or old.device ~= record.device then
      local cause = old and "the earlier time is of " .. old.device or "it has no earlier time"
      print(("%-22s not compared: %s"):format(record.name, cause))
    else
      compared = compared + 1
      if record.seconds > slack * old.seconds then
        local form = "%-22s SLOWED by %.0f %%: from %.5g us to %.5g us"
        local percent = 100 * (record.seconds / old.seconds - 1)
        print(form:format(record.name, percent, old.seconds * 1e6, record.seconds * 1e6))
        slowed = slowed + 1
      end
    end
  end
  if compared == 0 then error("no benchmark could be compared", 0) end
  print(("%d of %d have slowed by more than a tenth"):format(slowed, compared))
  return slowed
end

return records
