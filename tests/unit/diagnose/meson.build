foreach name : ['corpus', 'examples', 'rules', 'scenarios', 'signs']
  suites += [[name, files(name + '.c', 'diagnosis.c')]]
endforeach
