-- on_each_device(title, body) describes `body` once for the CPU and once for a GPU, each as the
-- default device. A missing GPU is pending, or a failure if RILLE_REQUIRE_DEVICE is "cuda".
local busted = require "busted"
local rille = require "rille"

return function(title, body)
  for _, device in ipairs { "cpu", "cuda:0" } do
    local name = ("%s on #%s"):format(title, device:match "%a+")
    if device == "cpu" or #rille.devices() > 1 then
      busted.describe(name, function()
        busted.before_each(function()
          rille.use(device)
          math.randomseed(20)
        end)
        body(device)
      end)
    elseif os.getenv "RILLE_REQUIRE_DEVICE" == "cuda" then
      busted.it(name, function() error "a GPU is required, and there is none" end)
    else
      busted.pending(name)
    end
  end
end
