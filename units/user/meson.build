foreach unit : ['tbuild@.service', 'tbuild-unstarted@.service']
  configure_file(input: unit + '.in', output: unit, configuration: paths, install_dir: unit_folder)
endforeach
