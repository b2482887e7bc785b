foreach name : ['plan', 'wheel']
  suites += [[name, files(name + '.c')]]
endforeach
