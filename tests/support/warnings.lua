-- The warnings that a call gives.
return function(f)
  local real, heard = _G.warn, {}
  _G.warn = function(...) heard[#heard + 1] = table.concat { ... } end
  local ran, fault = pcall(f)
  _G.warn = real
  assert(ran, fault)
  return table.concat(heard, "\n")
end
