foreach name : ['forecast', 'headroom', 'policy', 'simulation']
  suites += [[name, files(name + '.c')]]
endforeach
