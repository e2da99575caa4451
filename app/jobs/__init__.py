"""The jobs that the commands, Python and the editor run: check, train, evaluate, predict, export and the rest."""
