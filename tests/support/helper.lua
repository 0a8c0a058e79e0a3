-- Loaded once, before the specs, so that they all share one copy of the module.
require "rille"
warn "@off"
require "support.files"
