"""The jobs that the commands, Python and the editor run: check, train, evaluate, predict, export and the rest.

Each job has a module with its function and the type of its result. `runner` declares and runs jobs, `child_process`
runs one in another process, and `model` has the `Model` that they take. `study_setup` opens a study for the
jobs that run one, and `study_plan` runs those for the editor. `given_data` takes in frames and arrays.
"""
