---@meta
-- Written by scripts/build/reference.lua from engine/radio/options.def.

---@class rille.VisibilitiesAverageOptions
---@field channels? integer how many become one (default 1)
---@field seconds? number the length of an interval (default none)
