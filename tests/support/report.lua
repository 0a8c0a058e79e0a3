-- Busted's plain report, and then one line of totals.
return function(options)
  local handler = require "busted.outputHandlers.plainTerminal"(options)
  require("busted").subscribe({ "exit" }, function()
    local failed = handler.failuresCount + handler.errorsCount
    print(
      ("%d passed, %d failed, %d pending"):format(
        handler.successesCount,
        failed,
        handler.pendingsCount
      )
    )
    return nil, true
  end)
  return handler
end
