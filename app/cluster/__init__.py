"""Training on a Dask cluster. The data goes there prepared, and the runs' folders come back.

`connection` reaches the scheduler, `payload` packs graphs and unpacks runs, and `dask_tasks` is the code that runs on
the cluster. A window's run uses a `remote_session`, a study a `remote_worker` for each of Dask's, and the train command
`remote_training`.
"""
