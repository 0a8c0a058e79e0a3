---@meta
-- Help, arguments, folders, timing, progress and provenance.

--- Explains a function, a module or a value, as `?name` does at the prompt. Other words search the manual.
---
---     rille.help "linspace"
---@param subject? any a name or a value (default the list of modules)
function rille.help(subject) end

--- Reads a script's command line. `--size=64`, `--size 64` and `size=64` all set an option, `--no-plot` clears a flag,
--- and `--help` prints the usage.
---
---     rille.args({ "file", size = 256, plot = false }, { "m87.uvfits", "--size=64" }).size --> 64
---@param spec table a list of names, where "sky?" may be left out; and each option's default, which gives its type
---@param words? string[] what to read (default the script's own arguments)
---@return table<string,any> values by name
function rille.args(spec, words) end

--- The paths that match a shell pattern, with run2 before run10.
---
---     for _, name in ipairs { "run10.npy", "run2.npy" } do rille.save(name, { 1 }) end
---     rille.glob "run*.npy" --> { "run2.npy", "run10.npy" }
---@param pattern string
---@return string[] paths a list, which may be empty
function rille.glob(pattern) end

--- Makes a folder and those above it, unless they exist.
---
---     rille.save(rille.mkdir "results/night1" .. "/flux.npy", { 1, 2 })
---@param path string
---@return string path as it was given
function rille.mkdir(path) end

---@class rille.Timing
---@field runs integer how many were timed
---@field min number the shortest
---@field max number the longest
---@field seconds number for the whole call

---@class rille.TimeOptions
---@field runs? integer how many (default 3 to 1000, to fill 0.2 s)
---@field warm_up? boolean run once beforehand, so that compiling is not timed (default true)

--- Times a function, with the work that it queues on devices.
---
---     local a = rille.ones(100000)
---     print(rille.time(function() return a:sum() end, { runs = 5 }))
---@param f function
---@param opts? rille.TimeOptions
---@return number seconds the median
---@return rille.Timing info the record of the runs
function rille.time(f, opts) end

---@class rille.ProgressOptions
---@field label? string what the bar is called (default "working")

--- An iterator that shows a bar with the time left, if the loop is slow and standard error is a terminal.
---
---     for _, mass in rille.progress({ 0.1, 0.2 }, { label = "masses" }) do print(mass) end
---@param items integer|table|rille.Array a count, or a list
---@param opts? rille.ProgressOptions
---@return fun():rille.Position,any iterator gives each position, and its item
function rille.progress(items, opts) end

---@class rille.Provenance
---@field version string Rille's
---@field date string UTC
---@field host string the machine's name
---@field folder string the current one
---@field device string the default one
---@field model string what that is
---@field script? string its path
---@field script_hash? string FNV-1a of its text, in 64 bits
---@field arguments? string its command line

--- A record of what is running and where, to save beside results as a header or as attributes.
---
---     rille.save("result.h5", { flux = { 1, 2 } }, { attributes = rille.provenance() })
---@return rille.Provenance record a plain table
function rille.provenance() end
