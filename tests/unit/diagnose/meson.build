foreach name : ['corpus', 'examples', 'rules', 'scenarios', 'events']
  suites += [[name, files(name + '.c', 'diagnosis.c')]]
endforeach
