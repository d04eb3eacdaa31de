"""`fairtest monitor`: the config's gaps and floors, on a dated table of production outputs."""
