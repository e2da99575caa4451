"""The tabs under the canvas: curves, activations, evaluation, Try it, runs and studies."""
