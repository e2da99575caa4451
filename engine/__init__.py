"""Arrays in, arrays out: tensor graphs, kernels, the compiler and the training step."""
