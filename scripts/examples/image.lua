-- From an observation to a restored image and its picture: rille image.lua FILE [NAME=VALUE ...]
package.path = (arg[0]:match "(.*)/" or ".") .. "/?.lua;" .. package.path
local observation = require "observation"

local path, opts = observation.arguments ""
local vis, prefix = observation.open(path, opts)
observation.report(rille.imaging.clean(vis, opts), prefix)
