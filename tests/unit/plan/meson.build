foreach name : ['plan', 'package_check', 'wheel']
  suites += [[name, files(name + '.c')]]
endforeach
