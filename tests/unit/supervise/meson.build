foreach name : ['ending', 'ledger', 'outlook', 'safe_stop', 'verdict']
  suites += [[name, files(name + '.c')]]
endforeach
