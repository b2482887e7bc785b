foreach name : ['forecast', 'headroom', 'policy', 'sharing', 'simulation']
  suites += [[name, files(name + '.c')]]
endforeach
