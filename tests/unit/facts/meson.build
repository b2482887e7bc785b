foreach name : ['command', 'probe', 'requirements', 'source']
  suites += [[name, files(name + '.c')]]
endforeach
