-- Which of a store's sweeps a run adds its points to. Sweeps with the same parameters and `depends`
-- are *versions* of one another: they differ in their function's digest, or in their points'
-- inputs.
local check = require "rille.check"
local identity = require "rille.sweep.identity"
local inputs = require "rille.sweep.inputs"
local keys = require "rille.sweep.keys"
local predecessor = require "rille.sweep.predecessor"
local running_script = require "rille.running_script"
local schema = require "rille.sweep.schema"
local stored = require "rille.sweep.stored"

local versions = {}

---@class rille.sweep.Version
---@field sweep integer
---@field former? integer the version whose points would have served, but for a change
---@field change? string says what that is

---@class rille.sweep.Search
---@field writer rille.sweep.Writer
---@field job rille.sweep.Job
---@field parameters string
---@field digest string|false
---@field parts string|false
---@field listed rille.sweep.Stored[] the versions, the latest first
local Search = {}
Search.__index = Search

---@return integer
function Search:add_sweep()
  local id = self.writer:query({ "SELECT coalesce(max(id), 0) + 1 FROM sweeps" })[1]
  self.writer:stage {
    "INSERT INTO sweeps VALUES (?, ?, ?, ?, ?, 0, NULL)",
    id,
    self.parameters,
    self.job.depends,
    self.digest,
    self.parts,
  }
  return id
end

local find_damaged = "INSERT INTO copied SELECT id, id FROM points WHERE sweep = ? AND NOT "
local drop_found = {
  "DELETE FROM cells WHERE point IN (SELECT old FROM copied)",
  "DELETE FROM inputs WHERE point IN (SELECT old FROM copied)",
  "DELETE FROM points WHERE id IN (SELECT old FROM copied)",
  "DELETE FROM copied",
}
local recount = [[UPDATE sweeps SET count = (SELECT count(*) FROM points WHERE sweep = ?1)
  WHERE id = ?1]]

--- No point is kept or copied unchecked. With `retry`, those that are damaged go.
---@param sweep integer
function Search:check(sweep)
  local own = self.writer
  stored.check_record(own.store, own.path, sweep)
  local count = own:query({ stored.count_damaged, sweep })[1]
  if count == 0 then return end
  if not self.job.opts.retry then stored.refuse_damage(own.path, count) end
  own:stage { find_damaged .. schema.is_sound, sweep }
  own:stage(drop_found)
  own:stage { recount, sweep }
  own:commit()
  stored.refuse_damage(own.path, own:query({ stored.count_damaged, sweep })[1])
end

local distinct_inputs = [[SELECT kind, name, digest, max(stamp) FROM points
  JOIN inputs ON point = points.id WHERE sweep = ? GROUP BY kind, name, digest]]

--- Fills the table `stale` with a sweep's inputs that have changed, and names them.
---@param sweep integer
---@return string[]
function Search:find_stale(sweep)
  local rows, script, names =
    self.writer:query { distinct_inputs, sweep }, { "DELETE FROM stale" }, {}
  for k = 1, #rows, 4 do
    local kind, name, digest, stamp = table.unpack(rows, k, k + 3)
    local now, new_stamp = inputs.look_again(kind, name, { digest = digest, stamp = stamp })
    if now ~= digest then
      local insert =
        { "INSERT INTO stale VALUES (?, ?, ?, ?, ?)", kind, name, digest, now, new_stamp }
      table.move(insert, 1, #insert, #script + 1, script)
      local text = inputs.describe(kind, name)
      if text ~= names[#names] then names[#names + 1] = text end
    end
  end
  self.writer:query(script)
  return names
end

local number_copies = [[INSERT INTO copied
  SELECT id, (SELECT max(id) FROM points) + row_number() OVER () FROM points
  WHERE sweep = ?1 AND key NOT IN (SELECT key FROM points WHERE sweep = ?2) AND ]]

--- Copies the points of one version that another lacks, and for which an SQL condition holds.
---@param from integer
---@param to integer
---@param condition string
---@param ... any its values, from ?3
function Search:copy_points(from, to, condition, ...)
  local own = self.writer
  own:stage { number_copies .. condition, from, to, ... }
  own:stage {
    [[INSERT INTO points SELECT new, ?, key, status, error, seconds, device, seed, run, NULL
      FROM copied JOIN points ON id = old]],
    to,
    "INSERT INTO cells SELECT new, name, kind, value FROM copied JOIN cells ON point = old",
    [[INSERT INTO inputs SELECT new, kind, name, digest, stamp
      FROM copied JOIN inputs ON point = old]],
    "INSERT OR IGNORE INTO names SELECT ?, name, role FROM names WHERE sweep = ?",
    to,
    from,
    schema.seal_points .. "id IN (SELECT new FROM copied)",
    "DELETE FROM copied",
  }
end

--- Gives a version this run's digest.
---@param sweep integer
function Search:relabel(sweep)
  self.writer:stage {
    "UPDATE sweeps SET digest = ?, parts = ? WHERE id = ?",
    self.digest,
    self.parts,
    sweep,
  }
end

--- The user has said that a version's points hold for its inputs as they are now.
---@param sweep integer
function Search:accept_inputs(sweep)
  if not self:find_stale(sweep)[1] then return end
  self.writer:stage {
    [[UPDATE inputs SET (digest, stamp) = (SELECT now, stamp FROM stale
        WHERE (kind, name, digest) = (inputs.kind, inputs.name, inputs.digest))
      WHERE (kind, name, digest) IN (SELECT kind, name, digest FROM stale)
        AND point IN (SELECT id FROM points WHERE sweep = ?)]],
    sweep,
    schema.seal_points .. "sweep = ?",
    sweep,
  }
end

--- The version that `reuse` means. If it gives a number, that is the one.
---@param before? integer a run, before which the version last ran
---@return integer?
function Search:version_to_reuse(before)
  local wanted, ids = self.job.opts.reuse, {}
  for k, version in ipairs(self.listed) do
    if version.id == wanted then return wanted end
    ids[k] = version.id
  end
  if wanted == true then
    local former, rivals =
      predecessor(self.writer, self.listed, self.parts --[[@as string]], before)
    if not rivals then return former end
    if before then return nil end
    ids = rivals
  end
  table.sort(ids)
  local text = "%s: the points to keep may be those of its sweep %s; give 'reuse' that number"
  return check.fail(text, self.writer.path, table.concat(ids, " or "))
end

--- A run without `reuse` may have begun the new version already, which then gets the rest.
---@param same? integer the latest version with this digest
---@return rille.sweep.Version
function Search:reuse(same)
  local own = self.writer
  local other = self:version_to_reuse(
    same and own:query({ "SELECT min(id) FROM runs WHERE sweep = ?", same })[1]
  )
  local sweep = same or other --[[@as integer]]
  self:check(sweep)
  if other and other ~= sweep then
    self:check(other)
    self:copy_points(other, sweep, "1")
    own:stage { schema.seal_sweep, sweep }
    own:commit()
  end
  self:relabel(sweep)
  self:accept_inputs(sweep)
  return { sweep = sweep }
end

local is_fresh = [[NOT EXISTS (SELECT 1 FROM inputs JOIN stale USING (kind, name, digest)
  WHERE point = points.id)]]

--- The latest version whose inputs are all as they were; or else a new one, with the points that
--- the change does not touch, from the version that has most of those.
---@param same integer[] the versions with this digest
---@return rille.sweep.Version
function Search:among(same)
  local best, most = same[1], -1
  for _, sweep in ipairs(same) do
    self:check(sweep)
    if not self:find_stale(sweep)[1] then return { sweep = sweep } end
    local count = self.writer:query({
      "SELECT count(*) FROM points WHERE sweep = ? AND " .. is_fresh,
      sweep,
    })[1]
    if count > most then
      best, most = sweep, count
    end
  end
  local names, sweep = self:find_stale(best), self:add_sweep()
  self:copy_points(best, sweep, is_fresh)
  return { sweep = sweep, former = best, change = identity.listing(names) .. " changed" }
end

local of_this_script = "run IN (SELECT id FROM runs WHERE script_hash = ?3 AND arguments = ?4)"

--- Format 1 recorded no digest, only each run's script and arguments. The points that match go to
--- the first function that asks for them, and their old version gets an empty digest.
---@param old integer
---@return rille.sweep.Version?
function Search:inherit(old)
  local _, hash, arguments = running_script.describe()
  local matching, all = table.unpack(self.writer:query {
    ("SELECT count(nullif(%s, 0)), count(*) FROM points WHERE sweep = ?1"):format(of_this_script),
    old,
    false,
    hash or false,
    arguments or false,
  })
  if matching == 0 then return nil end
  self:check(old)
  if matching == all then
    self:relabel(old)
    return { sweep = old }
  end
  local sweep = self:add_sweep()
  self:copy_points(old, sweep, of_this_script, hash, arguments)
  self.writer:stage { "UPDATE sweeps SET digest = '' WHERE id = ?", old, schema.seal_sweep, old }
  return { sweep = sweep, former = old, change = "the script or its arguments changed" }
end

---@return rille.sweep.Version
function Search:succeed()
  local former = predecessor(self.writer, self.listed, self.parts --[[@as string]])
  local parts = self.writer:query({ "SELECT parts FROM sweeps WHERE id = ?", former })[1]
  local change = parts
      and identity.listing(identity.differences(parts, self.parts --[[@as string]]))
    or "the script or its arguments"
  return { sweep = self:add_sweep(), former = former, change = change .. " changed" }
end

local latest_first = ([[SELECT sweeps.id, digest, runs.id, process FROM sweeps JOIN runs
  ON runs.id = %s WHERE parameters = ? AND depends = ? ORDER BY runs.id DESC]]):format(
  schema.last_run
)

--- What it changes in the store is staged, to be committed with the run's own record.
---@param own rille.sweep.Writer
---@param job rille.sweep.Job
---@return rille.sweep.Version
function versions.choose(own, job)
  local self = setmetatable({
    writer = own,
    job = job,
    parameters = keys.text(job.design.names),
    digest = false,
    parts = false,
    listed = {},
  }, Search)
  if own.path then
    self.digest, self.parts = identity.of(job.parcel)
  end
  local rows, same, old = own:query { latest_first, self.parameters, job.depends }, {}, nil
  if not rows[1] then return { sweep = self:add_sweep() } end
  for k = 1, #rows, 4 do
    local id, digest, run, process = table.unpack(rows, k, k + 3)
    table.insert(self.listed, { id = id, digest = digest, run = run, process = process })
    if digest == self.digest then table.insert(same, id) end
    if not digest then old = id end
  end
  if job.opts.reuse then return self:reuse(same[1]) end
  if same[1] then return self:among(same) end
  return old and self:inherit(old) or self:succeed()
end

return versions
