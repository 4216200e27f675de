"""BOA Programming (Looks, Goertzel and Pennachin 2005): hBOA over zigzag genomes."""
