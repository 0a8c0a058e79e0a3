-- The spectral database of copper.
rille.crystal.database(rille.crystal.copper):save "copper.h5"
