-- rille.sweep: what every process does on reaching one.
local check = require "rille.check"
local core = require "rille.core"
local dealer = require "rille.sweep.dealer"
local design = require "rille.sweep.design"
local evaluate = require "rille.sweep.evaluate"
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
---@field signature string the same in every process that has reached the same sweep

---@param job rille.sweep.Job
---@param schedule rille.sweep.Schedule
local function compute_here(job, schedule)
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
---@param compute fun(job: rille.sweep.Job, schedule: rille.sweep.Schedule)
---@return rille.sweep.Source
local function lead(job, compute)
  local own <close> = writer.open(job.opts.store)
  own:begin(job.design.names, job.depends, compute ~= compute_here and select(3, core.team_place()))
  local schedule = new_schedule(own, job.design, job.opts)
  local report <close> = schedule.report
  compute(job, schedule)
  own:flush()
  report:conclude()
  return view.source(own.store, own.sweep, job.opts.store, job.design.is_grid)
end

local is_inside_sweep = false

--- Afterwards the script's own random numbers go on alike in every process.
---@return table
local function enter()
  local was_inside, seed = is_inside_sweep, math.random(0)
  is_inside_sweep = true
  return setmetatable({}, {
    __close = function()
      is_inside_sweep = was_inside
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
  job.signature = keys.text { job.design.names, job.depends, (select(2, running_script())) }
  local is_nested = is_inside_sweep
  local _ <close> = enter()
  if not is_nested then core.team_join() end
  local rank, workers = core.team_place()
  if is_nested or workers == 0 then return results.new(lead(job, compute_here)) end
  if rank > 0 then return results.new(worker(job)) end
  local history = dealer.open_history()
  history.source = lead(job, dealer.deal)
  return results.new(history.source)
end
