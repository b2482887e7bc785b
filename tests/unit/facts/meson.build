foreach name : ['command', 'probe', 'source']
  suites += [[name, files(name + '.c')]]
endforeach
