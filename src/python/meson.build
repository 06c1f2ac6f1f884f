python_package_dir = get_option('libdir') / 'symcheck/python/symcheck'
python_from_bin = '..' / python_package_dir
