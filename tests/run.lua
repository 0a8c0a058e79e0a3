-- Runs busted inside the rille program, as sanitised builds need. The arguments are busted's.
require "busted.runner" { standalone = false }
