linux_sources += files('plan.c', 'runner.c')
trial_scripts = files('runner.py', 'tools.py', 'worker.py')
