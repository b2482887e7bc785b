foreach name : ['status_line', 'text']
  suites += [[name, files(name + '.c')]]
endforeach
