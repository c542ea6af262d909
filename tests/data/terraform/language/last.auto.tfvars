layered = "auto"
