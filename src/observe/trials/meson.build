linux_sources += files('evidence.c', 'plan.c', 'runner.c')
trial_scripts = files('runner.py', 'tools.py', 'worker.py')
