"""What the editor does for someone who builds a network: sample data, automatic settings and missing wires."""
