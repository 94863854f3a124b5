"""The second and third passes: bind each variable's definition, then build the network."""
