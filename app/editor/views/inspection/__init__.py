"""The tabs that look into the network as it runs: Activations, Weights, Gradients and Try it, with their controls."""
