foreach name : ['memory', 'scanner']
  suites += [[name, files(name + '.c')]]
endforeach
