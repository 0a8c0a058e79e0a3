-- Wrote sweep_2.db, a store of format 2 with two versions of one sweep.
for scale = 1, 2 do
  local results = rille.sweep({ x = { 1, 2, 3 } }, function(p)
    if p.x == 3 or io.open "absent" then return nil, "three" end
    return { y = scale * p.x, v = { p.x, 0.5 }, label = "n" .. p.x, on = true }
  end, { store = "sweep_2.db" })
  print(#results.failed)
end
