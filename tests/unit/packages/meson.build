foreach name : ['examples', 'parser']
  suites += [[name, files(name + '.c')]]
endforeach
