"""Runs that can be edited as they go, kept in a folder, resumed, rewound and replayed."""
