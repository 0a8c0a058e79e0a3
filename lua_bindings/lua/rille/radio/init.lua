-- rille.radio
return require("rille.public").on_first_use("rille.radio", {
  visibilities = "visibilities=new",
  correlations = "read_correlations",
  simulate = "simulate",
  read = "read read_antennas",
  sky = "sky=new read_sky=read",
})
