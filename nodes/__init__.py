"""What the user wires: node types, the graph document, data, and lowering to the engine."""
