foreach name : ['corpus', 'examples', 'rules', 'scenarios', 'events', 'limits']
  suites += [[name, files(name + '.c', 'diagnosis.c')]]
endforeach
