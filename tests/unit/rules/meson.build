foreach name : ['language', 'matcher']
  suites += [[name, files(name + '.c')]]
endforeach
