foreach name : ['decoder', 'lines', 'messages', 'names']
  suites += [[name, files(name + '.c', 'decode.c')]]
endforeach
