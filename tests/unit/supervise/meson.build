foreach name : ['eta', 'exit_status', 'kill_order', 'safe_stop', 'stats']
  suites += [[name, files(name + '.c')]]
endforeach
