-- rille.sweep.
local check = require "rille.check"
local copy = require "rille.sweep.copy"
local core = require "rille.core"
local dealer = require "rille.sweep.dealer"
local described = require "rille.described"
local design = require "rille.sweep.design"
local keys = require "rille.sweep.keys"
local new_schedule = require "rille.sweep.schedule"
local options = require "rille.options"
local parcel = require "rille.sweep.parcel"
local results = require "rille.sweep.results"
local sources = require "rille.sweep.sources"
local versions = require "rille.sweep.versions"
local writer = require "rille.sweep.writer"

local long_point = 0.5 -- seconds, whose result the next point must not take down with it

---@class rille.sweep.Job
---@field design rille.sweep.Design
---@field parcel rille.sweep.Parcel
---@field opts table
---@field depends string

---@param schedule rille.sweep.Schedule
---@param job rille.sweep.Job
local function compute_here(schedule, job)
  local own <close> = copy.open(job.parcel, job.design.names)
  for point in schedule.next, schedule, true do
    schedule.writer:mark(0, point)
    local outcome = own:compute(point.values, point.seed)
    schedule.writer:mark(0)
    schedule:finish(point, outcome)
    if outcome.seconds > long_point or outcome.is_lost then schedule.writer:flush() end
    if outcome.is_lost and schedule.left > 0 then
      local text = "the GPU was lost at %s; run it again to go on, or use --jobs to outlive that"
      check.fail(text, schedule:describe(point))
    end
  end
end

---@param job rille.sweep.Job
---@return rille.sweep.Source
local function lead(job)
  local _, workers, is_mpi = core.team_place()
  local is_dealt = workers > 0 or job.opts.timeout ~= nil
  local own <close> = writer.open(job.opts.store)
  own:claim(not is_dealt and "alone" or workers > 0 and is_mpi and "mpi" or "jobs")
  local version = versions.choose(own, job)
  own:begin(version.sweep, job.design.names, job.opts.retry)
  local schedule = new_schedule(own, job.design, job.opts, version)
  local report <close> = schedule.report
  if schedule.left > 0 then (is_dealt and dealer.deal or compute_here)(schedule, job) end
  own:flush()
  local source = sources.of_store(own:give_up(), own.sweep, job.opts.store)
  source.is_grid = job.design.is_grid
  report:conclude(source, job.opts.retry)
  return source
end

--- Afterwards the script's own random numbers go on alike, whoever has computed the points.
---@return table
local function keep_random_numbers()
  local seed = math.random(0)
  return setmetatable({}, { __close = function() math.randomseed(seed) end })
end

--- The parcel's spans would keep an array's memory after the script has freed it.
local job_class = {
  __close = function(job)
    for _, span in ipairs(job.parcel and job.parcel.spans or {}) do
      core.release(span)
    end
  end,
}

---@param points any
---@param f function
---@param opts? table
---@return rille.sweep.Results
return function(points, f, opts)
  local job <close> = setmetatable({ design = design.read(points) }, job_class)
  job.opts = options.read(opts, described.SweepOptions)
  if type(f) ~= "function" then check.fail_type("the second argument", "a function", f) end
  if job.opts.store == "" then check.fail_type("option 'store'", "a file's name", "") end
  job.depends = keys.text(job.opts.depends == nil and {} or job.opts.depends)
  job.parcel = parcel.pack(f)
  local _ <close> = keep_random_numbers()
  return results.new(lead(job))
end
