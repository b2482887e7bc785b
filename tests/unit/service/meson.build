foreach name : ['names', 'queue', 'transient']
  suites += [[name, files(name + '.c')]]
endforeach
