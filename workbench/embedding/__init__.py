"""What a `Simulation` is made of, and the ways to put one inside a program of your own."""
