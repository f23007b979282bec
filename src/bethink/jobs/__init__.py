"""Background work: the worker, the scheduler and each kind of job."""
