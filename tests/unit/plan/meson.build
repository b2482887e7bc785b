foreach name : ['plan', 'verdict', 'wheel']
  suites += [[name, files(name + '.c')]]
endforeach
