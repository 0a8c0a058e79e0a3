-- rille.sweep: what every process does on reaching one.
local check = require "rille.check"
local core = require "rille.core"
local dealer = require "rille.sweep.dealer"
local design = require "rille.sweep.design"
local evaluate = require "rille.sweep.evaluate"
local history = require "rille.sweep.history"
local keys = require "rille.sweep.keys"
local new_schedule = require "rille.sweep.schedule"
local options = require "rille.options"
local results = require "rille.sweep.results"
local running_script = require "rille.running_script"
local view = require "rille.sweep.view"
local worker = require "rille.sweep.worker"
local writer = require "rille.sweep.writer"

local schema = { store = "string", depends = "any", retry = "boolean", progress = "boolean" }
local long_point = 0.5 -- seconds, whose result the next point must not take down with it

---@class rille.sweep.Job
---@field design rille.sweep.Design
---@field f function
---@field opts table
---@field depends string

---@param schedule rille.sweep.Schedule
---@param job rille.sweep.Job
local function compute_here(schedule, job)
  for point in schedule.next, schedule, true do
    schedule.writer:mark(0, point)
    local outcome = evaluate(job.f, job.design.names, point.values, point.seed)
    schedule.writer:mark(0)
    schedule:finish(point, outcome)
    if outcome[2] > long_point or outcome[4] then schedule.writer:flush() end
    if outcome[4] and schedule.left > 0 then
      local text = "the GPU was lost at %s; run it again to go on, or use --jobs to outlive that"
      check.fail(text, schedule:describe(point))
    end
  end
end

---@param job rille.sweep.Job
---@param compute fun(schedule: rille.sweep.Schedule, job: rille.sweep.Job)
---@return rille.sweep.Source
local function lead(job, compute)
  local own <close> = writer.open(job.opts.store)
  local is_mpi = select(3, core.team_place())
  own:begin(
    job.design.names,
    job.depends,
    compute == compute_here and "alone" or is_mpi and "mpi" or "jobs"
  )
  local schedule = new_schedule(own, job.design, job.opts)
  local report <close> = schedule.report
  compute(schedule, job)
  own:flush()
  report:conclude()
  return view.source(own.store, own.sweep, job.opts.store, job.design.is_grid)
end

--- A few points stand for all.
---@param job rille.sweep.Job
---@return string
local function signature_of(job)
  local count, sample = job.design.count, {}
  for k = 0, 7 do
    sample[k + 1] = select(2, job.design.point(1 + (count - 1) * k // 7))
  end
  local script_hash = select(2, running_script()) or ""
  return keys.text { job.design.names, job.depends, count, sample, script_hash }
end

--- What tells apart the sweeps of a loop, but may also differ between processes.
---@param job rille.sweep.Job
---@return string[]
local function hints_of(job)
  local facts = debug.getinfo(job.f, "Su")
  local hints = { job.opts.store or "", tostring(facts.linedefined) }
  for k = 1, facts.nups do
    local _, value = debug.getupvalue(job.f, k)
    local is_plain = type(value) == "number" or type(value) == "string" or type(value) == "boolean"
    hints[#hints + 1] = is_plain and tostring(value):sub(1, 200) or ""
  end
  return hints
end

--- Afterwards the script's own random numbers go on alike in every process.
---@return table
local function enter()
  local was_inside, seed = history.is_inside_sweep, math.random(0)
  history.is_inside_sweep = true
  return setmetatable({}, {
    __close = function()
      history.is_inside_sweep = was_inside
      math.randomseed(seed)
    end,
  })
end

---@param points any
---@param f function
---@param opts? table
---@return rille.sweep.Results
return function(points, f, opts)
  local job = { design = design.read(points), f = f, opts = options.read(opts, schema) }
  if type(f) ~= "function" then check.fail_type("the second argument", "a function", f) end
  if job.opts.store == "" then check.fail_type("option 'store'", "a file's name", "") end
  job.depends = keys.text(job.opts.depends == nil and {} or job.opts.depends)
  if not history.is_inside_sweep then core.team_join() end
  local role = history.role()
  local _ <close> = enter()
  if not role then return results.new(lead(job, compute_here)) end
  local signature, hints = signature_of(job), hints_of(job)
  if role == "worker" then return results.new(worker.follow(signature, hints, job)) end
  local compute = dealer.deal
  if history.unrepeatable then
    local text = "this sweep runs without workers, which would read %s as it is after the save"
    warn(text:format(history.unrepeatable))
    compute = compute_here
  end
  return results.new(history.record(signature, hints, function() return lead(job, compute) end))
end
